#include "runtime/jit/jit.hpp"

#include <utility>

#include "compiler/driver/fingerprint.hpp"
#include "compiler/driver/pipeline.hpp"
#include "compiler/plan/planner.hpp"
#include "runtime/jit/plan_cache.hpp"
#include "runtime/jit/translate.hpp"

namespace gk::jit {
namespace {

class Compiler final : public runtime::PlanSource {
public:
    Compiler(ir::SegmentedProgram program, PlanWatcher watcher)
        : program_(std::move(program)),
          key_(cache::Key::of(driver::fingerprint(program_))),
          watcher_(std::move(watcher)) {}

    [[nodiscard]] runtime::ReadyPlan plan_for(const Request& request) const override {
        executable::CachedPlan found = watcher_ ? make_plan(request) : find_or_make_plan(request);
        return {std::move(found.plan), request.device.load(found.sources, request.stop)};
    }

    [[nodiscard]] std::optional<std::vector<ir::InputFacts>> first_outputs(
        std::span<const ir::InputFacts> inputs) const override {
        return plan::infer_outputs(program_, program_.segments[0], inputs);
    }

private:
    [[nodiscard]] executable::CachedPlan make_plan(const Request& request) const {
        driver::CompiledSegment compiled = driver::compile_segment(
            program_, request.segment, request.inputs, request.device.limits(), request.stop);
        if (watcher_)
            watcher_(program_, program_.segments[request.segment], request.inputs, compiled.plan);
        return {translate(std::move(compiled.plan)), std::move(compiled.sources)};
    }

    [[nodiscard]] executable::CachedPlan find_or_make_plan(const Request& request) const {
        PlanCache cache(key_, request);
        std::optional<executable::CachedPlan> found = cache.find();
        if (!found) cache.keep(found.emplace(make_plan(request)));
        return std::move(*found);
    }

    ir::SegmentedProgram program_;
    cache::Key key_;
    PlanWatcher watcher_;
};

}  // namespace

runtime::Executable make_executable(const ir::Program& checked, PlanWatcher watcher) {
    ir::SegmentedProgram segmented = driver::run_passes(checked);
    executable::Program program = translate(segmented);
    return {std::move(program),
            std::make_shared<Compiler>(std::move(segmented), std::move(watcher))};
}

}  // namespace gk::jit
