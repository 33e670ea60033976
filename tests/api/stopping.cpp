// A host ends work that would go on for ever, and uses the context again.
#include <atomic>
#include <string>

#include "tests/api/host.hpp"
#include "tests/simulator/simulator.hpp"

namespace gk::test {
namespace {

struct Stoppable {
    Stoppable() { simulator::settings().queries_before_progress = INT64_MAX; }
    ~Stoppable() {
        simulator::settings().queries_before_progress =
            simulator::Settings{}.queries_before_progress;
    }
    Stoppable(const Stoppable&) = delete;
    Stoppable& operator=(const Stoppable&) = delete;

    void check_stops(const std::function<void()>& work) {
        wants_stop = true;
        CHECK(thrown_by(work).kind() == ErrorKind::interrupted);
        wants_stop = false;
        CHECK(context.eval("sum(x)", {{"x", x}}).item<int>() == 3);
        context.synchronize();
    }

    /// Compiled beforehand, so that it is the run that is stopped.
    void check_stops_run(const std::string& source, const std::vector<Argument>& arguments) {
        const Kernel kernel = context.compile(source).kernel("f");
        const ResultType result = kernel.result_types(arguments).at(0);
        const Array output = context.empty(result.dtype, result.shape.value());
        kernel.prepare(arguments, {output});
        check_stops([&] {
            kernel.launch(arguments, {output});
            context.synchronize();
        });
    }

    std::atomic<bool> wants_stop = false;
    Context context = open_context(
        {.should_stop = [](void* flag) { return *static_cast<std::atomic<bool>*>(flag) ? 1 : 0; },
         .should_stop_user = &wants_stop});
    Array x = context.array(counting(3));
};

TEST_CASE_FIXTURE(Stoppable, "a host can stop a kernel's loop and a script's") {
    const Module module = context.compile(
        "kernel spin(x) { while sum(x) >= 0 { x = abs(x) }; return x }\nwhile true { z = 1 }");
    check_stops([&] { module.kernel("spin")(x); });
    check_stops([&] { module.run({}); });
}

TEST_CASE_FIXTURE(Stoppable, "a fn's endless loop does not return, and a host can stop it") {
    // A compiler may drop the first, which changes nothing.
    for (const char* const body : {"while x > 0 { x = x * 1.0 }", "while x > 0 { x = x % 5 + 1 }",
                                   "for i in range(2**62) { x = sin(x) + i }",
                                   "for i in range(4000) { for j in range(4000) { for k in "
                                   "range(4000) { for l in range(4000) "
                                   "{ x = sin(x) + l } } } }"}) {
        CAPTURE(body);
        check_stops_run(std::string("fn f(x) { ") + body + "; return x }", {x});
    }
    const std::string spin = "fn spin(x) { while x > 0 { x = x % 5 + 1 }; return x }\n";
    check_stops_run(spin + "kernel f(x) { return sum(spin(x)) }",
                    {context.array(counting(long_size()))});
}

TEST_CASE_FIXTURE(Stoppable, "the results of a stopped call cannot be read") {
    if (!needs_cuda()) return;
    const Kernel spin =
        context.compile("fn f(x) { while x > 0 { x = x % 5 + 1 }; return x }").kernel("f");
    const Array result = spin(x);
    check_stops([&] { std::ignore = result.to_vector<float>(); });
    CHECK(thrown_by([&] { std::ignore = result.to_vector<float>(); }).kind() ==
          ErrorKind::interrupted);
}

TEST_CASE_FIXTURE(Stoppable, "a host can stop a huge reduction on the CPU") {
    if (is_on_cuda()) return report_skipped("a GPU's reductions run to their end");
    for (const char* const total :
         {"sum(uniform(n, seed=1))", "sum(uniform([n // 4096, 4096], seed=1), axis=0)",
          "max(sum(uniform([64, n // 64], seed=1), axis=1))"}) {
        CAPTURE(total);
        check_stops_run(std::string("kernel f(n) { return ") + total + " }",
                        {std::int64_t{1} << 46});
    }
}

TEST_CASE_FIXTURE(Stoppable, "a host can stop a huge selection on the CPU") {
    if (is_on_cuda()) return report_skipped("a GPU's selections run to their end");
    for (const char* const chosen : {"top_k(arange(n) % 1001, 5)[0]", "median(arange(n) % 1001)"}) {
        CAPTURE(chosen);
        check_stops_run(std::string("kernel f(n) { return ") + chosen + " }",
                        {std::int64_t{1} << 40});
    }
}

TEST_CASE_FIXTURE(Stoppable, "a host can stop a compile") {
    std::string steps = "s = x\n";
    for (int i = 0; i < 30'000; ++i) steps += "s = s * 0.5 + x * " + std::to_string(i % 97) + "\n";
    const Kernel large = context.formula(steps + "s", {"x"});
    check_stops([&] { large(x); });
    std::string long_text = "s = x\n";
    for (int line = 0; line < 200'000; ++line) long_text += "s = sin(s) + x\n";
    check_stops([&] { std::ignore = context.formula(long_text + "s", {"x"}); });
}

}  // namespace
}  // namespace gk::test
