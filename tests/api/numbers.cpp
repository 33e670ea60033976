// The language's rules where they meet a host's own arrays.
#include <cstdint>

#include "tests/api/host.hpp"

namespace gk::test {
namespace {

TEST_CASE("a host's integers are wide, and their f64 gives way to its output") {
    const Context context = open_context();
    const Kernel centre = context.formula("t - mean(t)", {"t"});
    const Array t = context.array(std::vector<std::int64_t>{1700000000, 1700000001, 1700000005});
    CHECK(Array(centre(t)).dtype() == DType::f64);
    for (const DType type : {DType::f32, DType::f64, DType::f16, DType::f32}) {
        const Array output = context.empty(type, {3});
        centre.launch({t}, {output});
        CHECK(output.to_vector<float>() == Floats{-2, -1, 3});
    }
    const Kernel firm = context.formula("f64(t)", {"t"});
    CHECK(thrown_by([&] { firm.launch({t}, {context.empty(DType::f32, {3})}); }).kind() ==
          ErrorKind::type);
}

TEST_CASE("any byte but 0 is true") {
    const Context context = open_context();
    for (const std::int64_t count : {4, 4099, 1 << 16}) {
        std::vector<std::uint8_t> bytes(count);
        for (std::int64_t i = 0; i < count; ++i) bytes[i] = i % 4 == 0 ? 0 : 255 - i % 254;
        const Array stored = context.array(bytes);
        context.synchronize();
        const Array x = context.wrap(stored.data(), DType::boolean, {count});
        const std::int64_t zeros = (count + 3) / 4;
        CHECK(context.eval("sum(x)", {{"x", x}}).item<std::int64_t>() == count - zeros);
        CHECK(context.eval("sum(not x[::-1])", {{"x", x}}).item<std::int64_t>() == zeros);
        CHECK(context.eval("cumsum(x)[-1]", {{"x", x}}).item<std::int64_t>() == count - zeros);
        CHECK(context.eval("x[1] == x[2]", {{"x", x}}).item<bool>());
    }
}

}  // namespace
}  // namespace gk::test
