// gk in a process that is not its own: contexts, threads, streams, graphs and forks.
#include <sys/resource.h>

#include <algorithm>
#include <clocale>
#include <csignal>
#include <latch>
#include <thread>

#include "tests/api/host.hpp"
#include "tests/faults/child.hpp"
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

TEST_CASE("a prepared launch is captured into a graph, and replayed") {
    if (!needs_cuda()) return;
    Host host;
    const Context context = open_context();
    const std::int64_t n = device_kind() == "cuda" ? 1 << 20 : 1 << 14;
    float* const memory = host.memory(Floats(n));
    const Array x = context.wrap(memory, DType::f32, {n});
    const Array sums = context.wrap(host.memory(Floats(n)), DType::f32, {n});
    const Array total = context.wrap(host.memory({0}), DType::f32, {});
    const Kernel kernel = context.formula("cumsum(x) - max(x), sum(x)", {"x"});
    kernel.prepare({x}, {sums, total}, host.stream());
    const std::uint64_t compiles = context.stats().compiles;
    const auto replay = host.capture([&] { kernel.launch({x}, {sums, total}, host.stream()); });
    CHECK(context.stats().compiles == compiles);
    for (int pass = 1; pass <= 8; ++pass) {
        host.write(memory, Floats(n, static_cast<float>(pass)));
        replay();
        replay();
        CHECK(host.read(total.data(), 1)[0] == static_cast<float>(n * pass));
        CHECK(host.read(sums.data(), n).back() == static_cast<float>((n - 1) * pass));
    }
    const Kernel reads_back = context.formula("sum(x[x > 0])", {"x"});
    reads_back.prepare({x}, {total}, host.stream());
    std::ignore = host.capture([&] {
        CHECK(contains(thrown_by([&] { reads_back.launch({x}, {total}, host.stream()); }).what(),
                       "captured"));
    });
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
