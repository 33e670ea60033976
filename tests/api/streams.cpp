// The host's streams, whose handles are no names, and its pinned memory.
#include <span>
#include <thread>

#include "tests/api/host.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

TEST_CASE("pinned memory may change as soon as an array has been made of it") {
    if (!needs_cuda()) return;
    const Host host;
    const Context context = open_context();
    const std::size_t n = 4 * long_size();
    float* pinned = nullptr;
    driver("cuMemAllocHost_v2", &pinned, n * sizeof(float));
    std::fill_n(pinned, n, 1.0F);
    const Array x = context.array(std::span(pinned, n));
    pinned[n - 1] = 7;
    CHECK(x.to_vector<float>().back() == 1);
    driver("cuMemFreeHost", pinned);
}

TEST_CASE("streams that share a handle share no state") {
    if (!needs_cuda()) return;
    Host host;
    const Context context = open_context();
    const std::int64_t n = long_size();
    const Kernel total = context.formula("sum(x * k)", {"x", "k"});
    const Array x = context.wrap(host.memory(Floats(n, 1)), DType::f32, {n});
    float* const sums = host.memory(Floats(4));
    const auto sum = [&](int k, Stream stream) {
        total.launch({x, k}, {context.wrap(sums + k, DType::f32, {})}, stream);
    };
    std::optional<Context> adopter;
    SUBCASE("one after another") {
        for (int k = 0; k < 4; ++k) {
            sum(k, host.stream());
            host.replace_stream();
        }
    }
    SUBCASE("one in each thread") {
        for (int k = 0; k < 4; ++k) std::thread(sum, k, per_thread_stream()).join();
    }
    SUBCASE("one in each thread, which a context has adopted") {
        adopter = open_context({.stream = per_thread_stream()});
        for (int k = 0; k < 4; ++k) {
            std::thread([&] {
                adopter->formula("sum(x * k)", {"x", "k"})
                    .launch({adopter->wrap(x.data(), DType::f32, {n}), k},
                            {adopter->wrap(sums + k, DType::f32, {})});
            }).join();
        }
    }
    context.synchronize_all();
    CHECK(host.read(sums, 4) == Floats{0, float(n), float(2 * n), float(3 * n)});
}

TEST_CASE("streams that come and go lose no error and no array, and leave little behind") {
    if (!needs_cuda()) return;
    Host host;
    const Context context = open_context();
    const Kernel lookup = context.formula("x[i64(x[0]) + at]", {"x", "at"});
    float* const memory = host.memory(counting(4));
    const Array y = context.wrap(memory + 3, DType::f32, {});
    const std::int64_t handles = simulator::census().handles;
    constexpr int streams = 600;
    int released = 0;
    for (int i = 0; i < streams; ++i) {
        const std::int64_t size = 3;
        const Array x(detail::make<gk_array>(
            gk_array_wrap, context.handle(), memory, GK_F32, 1, &size, nullptr,
            [](void* count) { ++*static_cast<int*>(count); }, &released));
        lookup.launch({x, i == 5 ? 77 : 1}, {y}, host.stream());
        host.replace_stream();
    }
    CHECK(simulator::census().handles - handles < streams / 2);
    CHECK(contains(thrown_by([&] { context.synchronize_all(); }).what(), "77"));
    CHECK(released == streams);
}

}  // namespace
}  // namespace gk::test
