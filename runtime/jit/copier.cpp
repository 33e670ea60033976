#include "compiler/ir/graph_builder.hpp"
#include "runtime/jit/jit.hpp"

namespace gk::jit {

ir::Program copying_program(ir::DType type, int rank) {
    ir::GraphBuilder g;
    const ir::Slot form{type, rank};
    g.program.arguments = {g.new_slot(form), g.new_slot(form)};
    g.program.results = {g.new_slot(form)};
    const ir::NodeId target = g.input(0);
    const ir::NodeId source = g.input(1);
    std::vector<ir::Range> whole;
    for (const ir::NodeId size : g.shape(target))
        whole.push_back({g.integer(0), g.integer(1), size});
    g.assign(g.program.results[0], g.update(target, source, whole));
    return std::move(g.program);
}

runtime::Executable make_copier(ir::DType type, int rank) {
    return make_executable(copying_program(type, rank));
}

}  // namespace gk::jit
