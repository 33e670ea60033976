// The language's rules where they meet a host's own arrays.
#include <complex>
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

TEST_CASE("complex numbers pass as arrays, as views of a host's memory and as single numbers") {
    using Complexes = std::vector<std::complex<float>>;
    const Context context = open_context();
    const Array z = context.array(Complexes{{1, 2}, {3, 4}, {5, 6}});
    const Kernel times = context.formula("z * by", {"z", "by"});
    CHECK(Array(times(z, std::complex<double>(0, 1))).to_vector<std::complex<float>>() ==
          Complexes{{-2, 1}, {-4, 3}, {-6, 5}});
    CHECK(Array(times(z, Typed(std::complex<double>(2, 0)))).dtype() == DType::c128);
    context.synchronize();
    const Array ends = context.wrap(z.data(), DType::c64, {2}, {2});
    times.launch({ends, -1}, {ends});
    CHECK(z.to_vector<std::complex<float>>() == Complexes{{-1, -2}, {3, 4}, {-5, -6}});
    CHECK(context.eval("sum(z)", {{"z", z}}).item<std::complex<double>>() ==
          std::complex<double>(-3, -4));
    CHECK(thrown_by([&] { std::ignore = z.to_vector<float>(); }).kind() == ErrorKind::type);
}

TEST_CASE("a host's bytes are 8-bit floats") {
    const Context context = open_context();
    const Array bytes = context.array(std::vector<std::uint8_t>{0x38, 0xc0, 0x7e});
    context.synchronize();
    const Array x = context.wrap(bytes.data(), DType::f8e4m3, {3});
    CHECK(x.to_vector<float>() == Floats{1, -2, 448});
    context.formula("f8e4m3(2 * x)", {"x"}).launch({x}, {x});
    CHECK(bytes.to_vector<std::uint8_t>() == std::vector<std::uint8_t>{0x40, 0xc8, 0x7e});
}

TEST_CASE("a transform leaves its input as it was, and may write over it") {
    using Complexes = std::vector<std::complex<float>>;
    const Context context = open_context();
    const Array z = context.array(Complexes{{4, 0}, {2, 0}});
    CHECK(context.eval("irfft(z)", {{"z", z}}).to_vector<float>() == Floats{3, 1});
    context.formula("fft(z)", {"z"}).launch({z}, {z});
    CHECK(z.to_vector<std::complex<float>>() == Complexes{{6, 0}, {2, 0}});
}

}  // namespace
}  // namespace gk::test
