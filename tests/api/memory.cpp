// What gk takes from the host's heap, counted by replacing the global allocation functions.
#include <malloc.h>

#include <atomic>
#include <cstdlib>

#include "tests/api/host.hpp"
#include "tests/support/scripts.hpp"

namespace {

std::atomic<std::int64_t> live_bytes;
/// Made by this thread, outside the simulator.
thread_local std::int64_t allocations = 0;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
    void* const memory = std::malloc(bytes);
    if (memory == nullptr) throw std::bad_alloc();
    live_bytes += static_cast<std::int64_t>(malloc_usable_size(memory));
    ++allocations;
    return memory;
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
    void* const memory = std::malloc(bytes);
    live_bytes += static_cast<std::int64_t>(malloc_usable_size(memory));
    return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
    live_bytes -= static_cast<std::int64_t>(malloc_usable_size(memory));
    std::free(memory);
}
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }

namespace gk::test {
namespace {

TEST_CASE("a warm launch allocates nothing") {
    if (device_kind() == "simulator") return report_skipped("the simulator itself allocates");
    const Context context = open_context();
    const Kernel saxpy = context.formula("a * x + y", {"a", "x", "y"});
    const Array x = context.array(counting(1000));
    const Array y = context.array(Floats(1000));
    const std::int64_t cold = allocations;
    saxpy.launch({1.0, x, y}, {y});
    const std::int64_t warm = allocations;
    for (int pass = 0; pass < 100; ++pass) saxpy.launch({2.0, x, y}, {y});
    const std::int64_t after = allocations;
    CHECK(warm > cold);
    CHECK(after == warm);
    CHECK(y.to_vector<float>()[1] == 201);
}

TEST_CASE(
    "past the memory limit a call fails before it takes the memory, and the context goes on") {
    const Context context = open_context({.memory_limit = 1'000'000});
    const auto ones = [&](int n) -> Array { return context.eval("ones(n)", {{"n", n}}); };
    const Error error = thrown_by([&] { ones(250'001); });
    CHECK((error.kind() == ErrorKind::memory && error.line() == 1));
    CHECK(contains(error.what(), "memory limit of 1000000 bytes"));
    CHECK(thrown_by([&] { context.empty(DType::u8, {1'000'001}); }).kind() == ErrorKind::memory);
    CHECK(thrown_by([&] {
              context.eval("sum(flip(cumsum(arange(n))) * cumsum(arange(n)))", {{"n", 200'000}});
          }).kind() == ErrorKind::memory);
    CHECK(thrown_by([&] {
              context.compile("x = ones(10**6)\nprint(x)").run([](const std::string&) {});
          }).kind() == ErrorKind::memory);
    {
        const Array held = ones(150'000);
        CHECK(thrown_by([&] { ones(150'000); }).kind() == ErrorKind::memory);
    }
    CHECK(ones(250'000).to_vector<int>().back() == 1);
    CHECK(context.stats().peak_bytes == 1'000'000);
}

TEST_CASE("a million calls leave memory bounded") {
    const Context context = open_context();
    const Kernel next = context.formula("x + 1", {"x"});
    const int calls = device_kind() == "simulator" ? 20'000 : 1'000'000;
    Array x = context.array(std::vector{0, 0});
    std::int64_t early = 0;
    for (int call = 1; call <= calls; ++call) {
        x = next(x);
        if (call % 1000 == 0) context.synchronize();
        if (call == 1000) early = live_bytes;
    }
    CHECK(live_bytes - early < 100'000);
    CHECK(context.stats().peak_bytes < 1000);
    CHECK(x.to_vector<int>()[1] == calls);
}

TEST_CASE("thousands of different kernels leave memory bounded") {
    const std::int64_t kernels = setting("GK_TEST_KERNELS", 0);
    if (kernels == 0) return report_skipped("it compiles for minutes; set GK_TEST_KERNELS=10000");
    const Context context = open_context({.cache_dir = ""});
    const Array x = context.array(std::vector{1, 2});
    std::int64_t halfway = 0;
    for (std::int64_t k = 1; k <= kernels; ++k) {
        REQUIRE(context.eval("x + " + std::to_string(k), {{"x", x}}).to_vector<int>()[0] == k + 1);
        if (k == kernels / 2) halfway = live_bytes;
    }
    MESSAGE(halfway, " bytes halfway, and ", live_bytes.load(), " after ", context.stats().compiles,
            " compiles");
    CHECK(live_bytes < halfway + halfway / 10);
}

}  // namespace
}  // namespace gk::test
