// The CUDA that the cases and workloads generate for real GPUs, through the real NVRTC, to CUBIN.
#include <doctest/doctest.h>
#include <algorithm>
#include <filesystem>
#include <set>

#include "bench/table.hpp"
#include "compiler/codegen/print.hpp"
#include "compiler/plan/planner.hpp"
#include "runtime/device/error.hpp"
#include "runtime/device/system.hpp"
#include "runtime/io/io.hpp"
#include "runtime/session/test_case.hpp"
#include "runtime/session/words.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

/// An NVRTC with a GPU to compile for.
struct Target {
    int architecture;
    bool is_oldest_nvrtc;

    auto operator<=>(const Target&) const = default;
};

/// The first gets all the cases. A sample goes to the oldest and newest GPUs that NVRTC 13 knows,
/// and to each family that NVRTC 12.0 does.
constexpr std::array targets{Target{90, false}, Target{75, false}, Target{121, false},
                             Target{70, true},  Target{80, true},  Target{90, true}};

using plan::limits_of;

using Sources = std::map<Target, std::set<std::string>>;

/// NVRTC 12.0, from GK_TEST_OLDEST_NVRTC or from its wheel in the build's virtual environment.
std::string oldest_nvrtc() {
    namespace fs = std::filesystem;
    if (std::string named = device::environment("GK_TEST_OLDEST_NVRTC"); !named.empty())
        return named;
    std::error_code absent;
    for (const fs::path& python : fs::directory_iterator("build/venv/lib", absent)) {
        const fs::path folder = python / "site-packages/nvidia/cuda_nvrtc/lib";
        if (fs::exists(folder / "libnvrtc-builtins.so.12.0"))
            return fs::absolute(folder / "libnvrtc.so.12");
    }
    return "build/venv/lib/python3/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12";
}

void compile(const Sources& sources) {
    cache::ModuleCache cache({device::environment("GK_CACHE_DIR")});
    for (const auto& [target, texts] : sources) {
        CAPTURE(target.architecture);
        CAPTURE(target.is_oldest_nvrtc);
        std::unique_ptr<cache::Compiler> nvrtc;
        try {
            nvrtc = device::cuda_compiler(
                target.architecture,
                {.nvrtc_library = target.is_oldest_nvrtc ? oldest_nvrtc() : ""});
        } catch (const device::Unavailable& problem) {
            REQUIRE_MESSAGE(setting("GK_TEST_NEEDS_NVRTC", 0) == 0, problem.what());
            report_skipped(problem.what());
            continue;
        }
        for (const std::string& text : texts) {
            const auto module = cache.get(*nvrtc, text);
            CHECK(contains(module->ptx, ".entry gk_kernel"));
            if (target.architecture <= 90) CHECK(module->binary.starts_with("\177ELF"));
        }
    }
}

void add_launches(const plan::Plan& plan, std::set<std::string>& texts) {
    for (const plan::Step& step : plan.steps) {
        if (const auto* launch = std::get_if<plan::Launch>(&step))
            texts.insert(codegen::print(*launch));
    }
}

TEST_CASE("NVRTC compiles the CUDA of the cases") {
    Sources sources;
    const std::int64_t sampled = setting("GK_TEST_SAMPLE_EVERY", 12);
    int plans = 0;
    const auto collect = [&](const ir::SegmentedProgram& program, const ir::Segment& segment,
                             std::span<const ir::InputFacts> inputs, const plan::Plan& /*made*/) {
        for (const Target& target :
             std::span(targets).first(++plans % sampled == 0 ? targets.size() : 1)) {
            add_launches(plan::make_plan(program, segment, inputs, limits_of(target.architecture)),
                         sources[target]);
        }
    };
    const auto device = open_device();
    for (const std::string folder :
         {"core", "arrays", "stdlib", "pitfalls", "grad", "groups", "sorts"}) {
        for (const std::string& path : runtime::find_test_cases("tests/cases/" + folder))
            CHECK(runtime::run_test_case(path, device, {.on_plan = collect}) == std::nullopt);
    }
    CHECK(sources[targets[0]].size() > 500);
    compile(sources);
}

void add_call(const std::string& script, const std::string& name, const Arguments& arguments,
              Sources& sources) {
    for (const Target& target : targets) {
        for (const plan::Launch& launch :
             launches_of(script, name, arguments, limits_of(target.architecture)))
            sources[target].insert(codegen::print(launch));
    }
}

TEST_CASE("NVRTC compiles the workloads for old and new GPUs") {
    Sources sources;
    for (const bench::Workload& workload : bench::read_workloads({}, true)) {
        // The cases have the others' kinds of kernel, for fewer GPUs.
        if (workload.file.ends_with("basics.gk") || workload.name == "sort_all" ||
            workload.name == "matmul_f32")
            add_call(io::read_file(workload.file), workload.kernel, workload.described().arguments,
                     sources);
    }
    CHECK(sources[targets.back()].size() >= 25);
    compile(sources);
}

TEST_CASE("NVRTC compiles the instructions that only some GPUs and versions have") {
    const std::string script = R"(
        @math(fast)
        kernel fast(x) { return tanh(x) + sqrt(x) + exp(x) * log(x) / sin(x) + cos(x) ** x }
        kernel halves(a, b) { return max(a, f16(b)), bf16(min(f32(a), f32(b))) }
        kernel bytes(a, b) { return f8e5m2(a), f8e4m3(b) }
        kernel wide_rows(x) { return softmax(x, axis=-1) })";
    Sources sources;
    const auto vector = [](ir::DType type) { return described(type, {4096}); };
    using enum ir::DType;
    add_call(script, "fast", {vector(f32)}, sources);
    add_call(script, "halves", {vector(f16), vector(bf16)}, sources);
    add_call(script, "bytes", {vector(f8e4m3), vector(f8e5m2)}, sources);
    add_call(script, "wide_rows", {described(f32, {4096, 16384})}, sources);
    CHECK(std::ranges::any_of(sources[targets.back()], [](const std::string& text) {
        return contains(text, "reduce_cluster");
    }));
    compile(sources);
}

}  // namespace
}  // namespace gk::test
