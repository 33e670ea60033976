// The CUDA that the cases and workloads generate for real GPUs, through the real NVRTC, to CUBIN.
#include <doctest/doctest.h>
#include <set>

#include "compiler/codegen/print.hpp"
#include "compiler/plan/planner.hpp"
#include "runtime/device/error.hpp"
#include "runtime/device/system.hpp"
#include "runtime/io/io.hpp"
#include "runtime/session/test_case.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

using enum ir::DType;

/// The oldest and newest that NVRTC 13 knows get a sample.
constexpr std::array architectures{90, 75, 121};
constexpr int sampled = 12;

plan::DeviceLimits limits_of(int architecture) {
    return {.architecture = architecture, .blocks_per_cluster = architecture >= 90 ? 8 : 1};
}

using Sources = std::map<int, std::set<std::string>>;

void compile(const Sources& sources) {
    cache::ModuleCache cache({device::environment("GK_CACHE_DIR")});
    for (const auto& [architecture, texts] : sources) {
        std::unique_ptr<cache::Compiler> nvrtc;
        try {
            nvrtc = device::cuda_compiler(architecture);
        } catch (const device::Unavailable& problem) {
            REQUIRE_MESSAGE(setting("GK_TEST_NEEDS_NVRTC", 0) == 0, problem.what());
            report_skipped(problem.what());
            return;
        }
        for (const std::string& text : texts) {
            const auto module = cache.get(*nvrtc, text);
            CHECK(contains(module->ptx, ".entry gk_kernel"));
            if (architecture == 90)
                CHECK(
                    module->binary.starts_with("\x7f"
                                               "ELF"));
        }
    }
}

TEST_CASE("NVRTC compiles the CUDA of the cases") {
    Sources sources;
    int plans = 0;
    const auto collect = [&](const ir::SegmentedProgram& program, const ir::Segment& segment,
                             std::span<const ir::InputFacts> inputs) {
        for (const int architecture :
             std::span(architectures).first(++plans % sampled == 0 ? 3 : 1)) {
            for (const plan::Step& step :
                 plan::make_plan(program, segment, inputs, limits_of(architecture)).steps) {
                if (const auto* launch = std::get_if<plan::Launch>(&step))
                    sources[architecture].insert(codegen::print(*launch));
            }
        }
    };
    const auto device = open_device();
    for (const std::string folder : {"core", "arrays", "stdlib", "pitfalls", "grad"}) {
        for (const std::string& path : runtime::find_test_cases("tests/cases/" + folder))
            CHECK(runtime::run_test_case(path, device, {.on_plan = collect}) == std::nullopt);
    }
    CHECK(sources[90].size() > 500);
    compile(sources);
}

TEST_CASE("NVRTC compiles the tuned schedules for old and new GPUs") {
    const std::vector<std::pair<std::string, Arguments>> calls{
        {"bias_gelu", {described(bf16, {4096, 4096}), described(bf16, {4096})}},
        {"transpose_add", {described(f16, {4096, 4096}), described(f16, {4096, 4096})}},
        {"stats", {described(f32, {1 << 26})}},
        {"run_softmax", {described(bf16, {4096, 131072})}},
        {"run_cumsum", {described(f32, {1 << 26})}},
        {"run_histogram", {described(f32, {1 << 26})}},
        {"kde", {described(f32, {32768, 3}), described(f32, {32768, 3})}},
        {"monte_carlo", {number(1 << 26), number(1)}}};
    Sources sources;
    for (const int architecture : architectures) {
        for (const auto& [name, arguments] : calls) {
            for (const plan::Launch& launch : launches_of(io::read_file("bench/workloads.gk"), name,
                                                          arguments, limits_of(architecture)))
                sources[architecture].insert(codegen::print(launch));
        }
    }
    compile(sources);
}

}  // namespace
}  // namespace gk::test
