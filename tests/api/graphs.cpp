// Calls that a host captures into CUDA graphs, and gk beside a capture.
#include <dlpack/dlpack.h>

#include <chrono>
#include <thread>

#include "tests/api/host.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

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
    const Host::Graph graph =
        host.capture([&] { kernel.launch({x}, {sums, total}, host.stream()); });
    CHECK(context.stats().compiles == compiles);
    for (int pass = 1; pass <= 8; ++pass) {
        host.write(memory, Floats(n, static_cast<float>(pass)));
        host.replay(graph);
        host.replay(graph);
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

TEST_CASE("a Fourier transform is captured too") {
    if (!needs_cuda()) return;
    Host host;
    const Context context = open_context();
    float* const memory = host.memory(Floats(4));
    const Array x = context.wrap(memory, DType::f32, {4});
    const Array sizes = context.wrap(host.memory(Floats(3)), DType::f32, {3});
    const Kernel kernel = context.formula("round(abs(rfft(x)))", {"x"});
    kernel.prepare({x}, {sizes}, host.stream());
    const Host::Graph graph = host.capture([&] { kernel.launch({x}, {sizes}, host.stream()); });
    for (const float level : {1.0F, 2.0F}) {
        host.write(memory, {level, 0, level, 0});
        host.replay(graph);
        CHECK(host.read(sizes.data(), 3) == Floats{2 * level, 0, 2 * level});
    }
}

TEST_CASE("graphs of one stream replay side by side, and beside that stream's own calls") {
    if (!needs_cuda()) return;
    std::optional<WithoutPools> without_pools;
    SUBCASE("with memory pools") {}
    SUBCASE("without") { without_pools.emplace(); }
    std::array<Host, 3> hosts;
    Host& first = hosts[0];
    const Context context = open_context();
    const std::int64_t n = long_size();
    const Kernel kernel = context.formula("sum(x), cumsum(x)[-1]", {"x"});
    std::array<float*, 3> inputs{};
    std::array<float*, 3> results{};
    std::array<std::function<void()>, 3> calls;
    for (int i = 0; i < 3; ++i) {
        inputs[i] = first.memory(Floats(n));
        results[i] = first.memory({0, 0});
        calls[i] = [&, i] {
            kernel.launch({context.wrap(inputs[i], DType::f32, {n})},
                          {context.wrap(results[i], DType::f32, {}),
                           context.wrap(results[i] + 1, DType::f32, {})},
                          first.stream());
        };
    }
    calls[0]();
    const std::array graphs{first.capture(calls[1]), first.capture(calls[2])};
    for (int pass = 1; pass <= 6; ++pass) {
        for (int i = 0; i < 3; ++i) first.write(inputs[i], Floats(n, float((pass + i) % 4)));
        driver("cuCtxSynchronize");
        calls[0]();
        hosts[1].replay(graphs[0]);
        hosts[2].replay(graphs[1]);
        driver("cuCtxSynchronize");
        for (int i = 0; i < 3; ++i)
            CHECK(first.read(results[i], 2) == Floats(2, float(n * ((pass + i) % 4))));
    }
}

TEST_CASE("a first call may be captured, and its graph may outlive its kernel") {
    if (!needs_cuda()) return;
    Host host;
    const Context context = open_context();
    const Array x = context.wrap(host.memory(counting(3)), DType::f32, {3});
    const Array y = context.wrap(host.memory(Floats(3)), DType::f32, {3});
    const Host::Graph graph = host.capture([&] {
        context.compile("kernel f(x) { return [10.0, 20, 30][2 - i64(x)] + x }")
            .kernel("f")
            .launch({x}, {y}, host.stream());
    });
    context.synchronize_all();
    host.replay(graph);
    CHECK(host.read(y.data(), 3) == Floats{30, 21, 12});
}

TEST_CASE("a captured chain of calls reuses its memory, which goes with the graph") {
    if (!needs_cuda()) return;
    Host host;
    constexpr std::int64_t n = 1 << 17;
    const Context context = open_context({.stream = host.stream(), .memory_limit = 14 * n});
    const Kernel next = context.formula("flip(x) + 1", {"x"});
    Array x = context.array(Floats(n));
    Host::Graph graph = host.capture([&] {
        for (int step = 0; step < 8; ++step) x = next(x);
    });
    for (int pass = 0; pass < 2; ++pass) {
        host.replay(graph);
        CHECK(x.to_vector<float>() == Floats(n, 8));
    }
    const auto has_room = [&] {
        context.synchronize();
        return thrown_by([&] { context.empty(DType::f32, {2 * n}); }).kind() != ErrorKind::memory;
    };
    CHECK(!has_room());
    graph.reset();
    // The driver tells of a graph's end from a thread of its own.
    for (int tries = 0; tries < 500 && !has_room(); ++tries)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    CHECK(has_room());
    CHECK(x.to_vector<float>() == Floats(n, 8));
}

TEST_CASE("a bad index in a replay is told once, on any stream, and by no other call") {
    if (!needs_cuda()) return;
    Host host;
    const Host other;
    const Context context = open_context();
    const Module module = context.compile(
        "kernel lookup(x, at) { return x[i64(at)] }\nkernel innocent(x, at) { return x[i64(at)] + "
        "1 }");
    const Array x = context.wrap(host.memory(counting(10)), DType::f32, {10});
    float* const at = host.memory({0});
    const Array y = context.wrap(host.memory({0}), DType::f32, {});
    Host::Graph graph = host.capture([&] {
        module.kernel("lookup").launch({x, context.wrap(at, DType::f32, {})}, {y}, host.stream());
    });
    for (const int index : {99, 3, 98}) {
        other.write(at, {float(index)});
        other.replay(graph);
        if (index == 98) graph.reset();
        module.kernel("innocent").launch({x, 1}, {y}, other.stream());
        const Error error = thrown_by([&] { context.synchronize(other.stream()); });
        CHECK((error.line() == 1 && contains(error.what(), std::to_string(index))) == (index > 9));
        CHECK_NOTHROW(context.synchronize_all());
    }
}

TEST_CASE("nothing that gk does spoils a host's capture") {
    if (!needs_cuda()) return;
    std::optional<WithoutPools> without_pools;
    bool adopts_stream = false;
    SUBCASE("on another stream") {}
    SUBCASE("without memory pools") { without_pools.emplace(); }
    SUBCASE("on the context's stream") { adopts_stream = true; }
    Host host;
    float* const memory = host.memory({0});
    const Context context = open_context({.stream = adopts_stream ? host.stream() : Stream()});
    const auto large = [](const Context& any) -> Array {
        return any.eval("ones(n) * [1.0, 2][arange(n) % 2]", {{"n", 1 << 17}});
    };
    std::optional<Array> old = large(context);
    DLManagedTensor* const exported = large(context).to_dlpack(Stream(nullptr));
    const Host::Graph graph = host.capture([&] {
        driver("cuMemsetD32Async", memory, 0x3f800000U, std::size_t{1}, host.stream().handle());
        DLManagedTensor* const late = old->to_dlpack(host.stream());
        late->deleter(late);
        old.reset();
        exported->deleter(exported);
        context.wait(host.stream());
        context.synchronize_all();
        CHECK(thrown_by([&] { context.synchronize(host.stream()); }).kind() == ErrorKind::context);
        if (adopts_stream)
            CHECK(thrown_by([&] { context.array(counting(3)); }).kind() == ErrorKind::context);
        const auto whole_life = [&] {
            CHECK(large(open_context()).to_vector<float>().back() == 2);
        };
        whole_life();
        std::thread(whole_life).join();
    });
    host.replay(graph);
    CHECK(host.read(memory, 1) == Floats{1});
}

}  // namespace
}  // namespace gk::test
