// Plans and generated code as files, so that `diff -r` shows what a change to the compiler changes.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <filesystem>

#include "bench/bench.hpp"
#include "compiler/driver/dry_run.hpp"
#include "dsl/diagnostic.hpp"
#include "dsl/parser.hpp"
#include "runtime/io/io.hpp"
#include "runtime/session/sources.hpp"

namespace gk::bench {
namespace {

using Kind = plan::DeviceLimits::Kind;

struct Device {
    const char* name;
    plan::DeviceLimits limits;
};

constexpr std::array devices{
    Device{"h100", {}},
    Device{"h100-any-size", {.is_generic = true}},
    Device{"t4",
           {.architecture = 75,
            .processors = 40,
            .threads_per_processor = 1024,
            .most_shared_bytes = 64 * 1024,
            .blocks_per_cluster = 1}},
    Device{"cpu", {.kind = Kind::cpu}},
};

void record_call(const DescribedCall& call, const plan::DeviceLimits& limits,
                 const std::string& stem) {
    check::Module module = runtime::make_module();
    driver::PlannedCall planned;
    try {
        module.add(dsl::parse(call.source));
        planned = driver::plan_call(module, call.kernel, runtime::examples_of(call.arguments), {},
                                    limits);
    } catch (const dsl::ScriptError& error) {
        io::write_file(stem + ".plan", error.what());
        return;
    }
    std::size_t guards = 0;
    for (const auto& [block, part] : planned.parts) guards += part.plan.tape.guards.size();
    io::write_file(stem + ".plan", fmt::format("{}{} guards\n", explain(planned), guards));
    int launch = 0;
    for (const std::string& source : sources_of(planned)) {
        io::write_file(
            fmt::format("{}.{}.{}", stem, ++launch, limits.kind == Kind::cuda ? "cu" : "cpp"),
            source);
    }
}

}  // namespace

void record(const Settings& settings, const std::string& folder) {
    for (const auto& [name, limits] : devices) {
        const std::filesystem::path place = std::filesystem::path(folder) / name;
        std::filesystem::create_directories(place);
        for (const auto list : {described_workloads, described_sweep}) {
            for (const DescribedCall& call : list(settings, limits.kind == Kind::cuda))
                record_call(call, limits, place / call.name);
        }
    }
    const std::filesystem::path place = std::filesystem::path(folder) / "h100-neighbours";
    std::filesystem::create_directories(place);
    for (const DescribedCall& call : described_neighbours(settings, true))
        record_call(call, {}, place / call.name);
}

}  // namespace gk::bench
