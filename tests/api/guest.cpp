// gk in a process that is not its own: contexts, threads, streams, graphs and forks.
#include <sys/resource.h>
#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <clocale>
#include <csignal>
#include <latch>
#include <thread>

#include "tests/api/host.hpp"
#include "tests/support/child.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

/// Its handles die in static destructors, the context first.
const Array& lasting_array(const Context& context) {
    static const Array array = context.eval("arange(3.0)");
    static const Context same = context;
    return array;
}

TEST_CASE("the thread's current context stays as it was") {
    if (!needs_cuda()) return;
    const auto current_after_work = [] {
        CHECK(open_context().eval("sum(arange(n))", {{"n", 100}}).item<int>() == 4950);
        void* current = nullptr;
        driver("cuCtxGetCurrent", &current);
        return current;
    };
    std::thread([&] { CHECK(current_after_work() == nullptr); }).join();
    Host host;
    const float* const memory = host.memory({1, 2});
    CHECK(current_after_work() == host.context);
    CHECK(host.read(memory, 2) == Floats{1, 2});
}

TEST_CASE("eight threads share a context, each on its own stream, and compile each kernel once") {
    constexpr int threads = 8;
    constexpr std::int64_t n = 3000;
    const auto compiles_by = [](int count) {
        const Context context = open_context({.cache_dir = ""});
        const Module module =
            context.compile("kernel f(x, k) { return cumsum(x * k), sum(x) + k }");
        std::latch start(count);
        std::vector<std::jthread> all;
        all.reserve(count);
        for (int k = 0; k < count; ++k) {
            all.emplace_back([&, k] {
                Host host;
                const Array x = context.wrap(host.memory(Floats(n, 1)), DType::f32, {n});
                float* const out = host.memory(Floats(n + 1));
                start.arrive_and_wait();
                for (int pass = 0; pass < 10; ++pass) {
                    module.kernel("f").launch(
                        {x, k + pass},
                        {context.wrap(out, DType::f32, {n}), context.wrap(out + n, DType::f32, {})},
                        host.stream());
                    CHECK(host.read(out + n - 1, 2) ==
                          Floats{float(n * (k + pass)), float(n + k + pass)});
                }
            });
        }
        all.clear();
        return context.stats().compiles;
    };
    CHECK(compiles_by(threads) == compiles_by(1));
}

TEST_CASE("a launch is ordered on the host's stream, and never waits") {
    if (!needs_cuda()) return;
    Host host;
    const Context context = open_context();
    constexpr std::int64_t n = 20000;
    float* const memory = host.memory(Floats(n));
    const Array x = context.wrap(memory, DType::f32, {n});
    const Array total = context.wrap(host.memory({0}), DType::f32, {});
    // It has a temporary, whose memory each pass takes again.
    const Kernel add =
        context.formula("total + sum(flip(cumsum(x))[:2] / len(x) > 0) * x[0]", {"total", "x"});
    add.launch({total, x}, {total}, host.stream());
    const std::int64_t waits = simulator::census().waits;
    for (int pass = 1; pass <= 20; ++pass) {
        host.write(memory, Floats(n, static_cast<float>(pass)));
        add.launch({total, x}, {total}, host.stream());
    }
    CHECK(simulator::census().waits == waits);
    CHECK(host.read(total.data(), 1) == Floats{420});
}

TEST_CASE("a host pointer, or another device's array, is an error that names the argument") {
    if (!needs_cuda()) return;
    const Context context = open_context();
    const Kernel twice = context.formula("2 * pixels", {"pixels"});
    const Floats on_host(4);
    for (const Array& foreign :
         {context.wrap(on_host.data(), DType::f32, {4}), Context({.device = "cpu"}).array(on_host)})
        CHECK(contains(thrown_by([&] { twice(foreign); }).what(), "'pixels'"));
}

TEST_CASE("handles die in any order") {
    std::array order{0, 1, 2, 3};
    const std::int64_t handles = simulator::census().handles;
    do {
        auto context = std::make_unique<Context>(open_context());
        auto module =
            std::make_unique<Module>(context->compile("kernel twice(x) { return 2 * x }"));
        auto kernel = std::make_unique<Kernel>(module->kernel("twice"));
        auto result = std::make_unique<Array>((*kernel)(context->array(counting(3))));
        for (const int which : order) {
            if (result) CHECK(result->to_vector<float>().back() == 4);
            if (which == 0) context.reset();
            if (which == 1) module.reset();
            if (which == 2) kernel.reset();
            if (which == 3) result.reset();
        }
    } while (std::next_permutation(order.begin(), order.end()));
    CHECK(simulator::census().handles == handles);
    CHECK(lasting_array(open_context()).size() == 3);
}

TEST_CASE("a child after fork works on the CPU, and gets a clear error on CUDA") {
    const Context context = open_context();
    const auto work = [&] {
        return context.eval("sum(arange(n) % 2)", {{"n", 1 << 18}}).item<int>() == 1 << 17;
    };
    REQUIRE(work());
    CHECK(status_of(start_child([&] {
              return is_on_cuda() ? contains(thrown_by(work).what(), "fork") : work();
          })) == 0);
    CHECK(work());
}

TEST_CASE("a child that is forked in the middle of other threads' calls works on the CPU") {
    if (is_on_cuda()) return report_skipped("it is about the CPU");
    const Context context = open_context({.cache_dir = ""});
    const Array x = context.array(Floats(1 << 20, 1));
    const auto total = [&] {
        return context.eval("sum(flip(cumsum(x)) > 0)", {{"x", x}}).item<int>();
    };
    const auto compiled = [&](int k) {
        return context.eval("x[0] + " + std::to_string(k), {{"x", x}}).item<int>() == k + 1;
    };
    REQUIRE(total() == 1 << 20);
    std::atomic<int> k = 0;
    const auto again_and_again = [](auto work) {
        return std::jthread([work](const std::stop_token& stop) {
            while (!stop.stop_requested()) work();
        });
    };
    const std::array threads{again_and_again([&] { CHECK(total() == 1 << 20); }),
                             again_and_again([&] { CHECK(total() == 1 << 20); }),
                             again_and_again([&] { CHECK(compiled(++k % 4)); })};
    for (int fork = 0; fork < 12; ++fork) {
        CHECK(status_of(start_child([&] {
                  alarm(60);
                  return total() == 1 << 20 && compiled(k % 4);
              })) == 0);
    }
}

TEST_CASE("a fork does not wait for another thread's endless loop") {
    if (is_on_cuda()) return report_skipped("it is about the CPU");
    std::atomic<int> stage = 0;
    const Context context = open_context(
        {.should_stop =
             [](void* user) {
                 int first = 0;
                 static_cast<std::atomic<int>*>(user)->compare_exchange_strong(first, 1);
                 return first == 2 ? 1 : 0;
             },
         .should_stop_user = &stage});
    const Kernel spin =
        context.compile("kernel spin(x) { while sum(x) >= 0 { x = abs(x) }; return x }")
            .kernel("spin");
    const Array x = context.array(counting(3));
    const std::jthread looping(
        [&] { CHECK(thrown_by([&] { spin(x); }).kind() == ErrorKind::interrupted); });
    while (stage == 0) std::this_thread::yield();
    CHECK(status_of(start_child([&] {
              alarm(60);
              return context.eval("x + 1", {{"x", x}}).to_vector<float>() == Floats{1, 2, 3} &&
                     x.to_vector<float>() == counting(3);
          })) == 0);
    stage = 2;
}

TEST_CASE("the host's rounding and flush-to-zero change no result, and are left as they were") {
    const auto bits = [] {
        const Context context = open_context();
        const Array x = context.eval("f32(arange(n) + 1) * 1e-43", {{"n", 1 << 17}});
        const Result all =
            context.eval("x / 3, f32(1e-40) / 3, f32(k) / 7, f64(0.1) / k", {{"x", x}, {"k", 3}});
        std::vector<double> numbers;
        for (std::size_t i = 0; i < all.size(); ++i)
            std::ranges::copy(all[i].to_vector<double>(), std::back_inserter(numbers));
        return numbers;
    };
    const std::vector<double> expected = bits();
    std::vector<double> found;
    std::thread([&] {
        std::fesetround(FE_DOWNWARD);
#ifdef __x86_64__
        _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
        _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
#endif
        std::feclearexcept(FE_ALL_EXCEPT);
        found = bits();
        CHECK(std::fetestexcept(FE_ALL_EXCEPT) == 0);
        CHECK(std::fegetround() == FE_DOWNWARD);
#ifdef __x86_64__
        CHECK(_MM_GET_FLUSH_ZERO_MODE() == _MM_FLUSH_ZERO_ON);
#endif
    }).join();
    CHECK(std::ranges::count(expected, 0) == 0);
    CHECK(found == expected);
}

TEST_CASE("the host's locale, signals and limits are untouched") {
    const auto state = [] {
        std::string text = std::setlocale(LC_ALL, nullptr);
        sigset_t blocked;
        pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
        for (int number = 1; number < SIGRTMIN; ++number) {
            struct sigaction action{};
            sigaction(number, nullptr, &action);
            text += std::to_string(reinterpret_cast<std::uintptr_t>(action.sa_handler) +
                                   sigismember(&blocked, number));
        }
        for (const auto resource : {RLIMIT_STACK, RLIMIT_NOFILE, RLIMIT_AS}) {
            rlimit limit{};
            getrlimit(resource, &limit);
            text += " " + std::to_string(limit.rlim_cur);
        }
        return text;
    };
    const std::string before = state();
    CHECK(open_context({.cache_dir = ""}).eval("sum(arange(n) * 0.5)", {{"n", 4}}).item<float>() ==
          3);
    CHECK(state() == before);
}

}  // namespace
}  // namespace gk::test
