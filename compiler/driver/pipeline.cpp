#include "compiler/driver/pipeline.hpp"

#include <utility>

#include "compiler/codegen/labels.hpp"
#include "compiler/driver/variables.hpp"
#include "compiler/passes/moves.hpp"
#include "compiler/passes/segment.hpp"
#include "compiler/plan/planner.hpp"

namespace gk::driver {

check::Checked check_call(const check::Module& module, const std::string& definition,
                          const Examples& arguments, ir::MathMode math,
                          std::span<const ir::DType> outputs, std::function<bool()> should_stop) {
    Variables variables;
    return check::check_call({module, variables, math, std::move(should_stop)}, definition,
                             variables.pass(arguments), outputs);
}

ir::SegmentedProgram run_passes(const ir::Program& checked) {
    ir::SegmentedProgram program = passes::segment(checked);
    passes::take_out_moves(program);
    return program;
}

CompiledSegment compile_segment(const ir::SegmentedProgram& program, ir::BlockId block,
                                std::span<const ir::InputFacts> inputs,
                                const plan::DeviceLimits& limits, const StopSignal& stop) {
    plan::Plan plan = plan::make_plan(program, program.segments[block], inputs, limits, stop);
    std::vector<std::string> sources = codegen::print_labelled(plan, program.sites, limits, stop);
    return {std::move(plan), std::move(sources)};
}

}  // namespace gk::driver
