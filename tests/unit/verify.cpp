#include "compiler/ir/verify.hpp"

#include <doctest/doctest.h>

#include "compiler/ir/graph_builder.hpp"

namespace gk::ir {
namespace {

TEST_CASE("the verifier refuses a graph with a wrong type, rank or order") {
    GraphBuilder g;
    const NodeId x = g.input(g.new_slot({DType::f32, 2}));
    const NodeId y = g.apply(Op::add, {x, g.number(1, DType::f32)});
    CHECK_NOTHROW(verify(g.program.graph));
    Graph& graph = g.program.graph;
    SUBCASE("type") { graph[x].dtype = DType::f64; }
    SUBCASE("rank") { graph[y].rank = 1; }
    SUBCASE("order") { graph[y].operands[0] = y; }
    CHECK_THROWS_AS(verify(graph), std::logic_error);
}

}  // namespace
}  // namespace gk::ir
