// Which nodes vary with the arrays that a gradient is taken by.
#pragma once

#include "compiler/ir/graph_builder.hpp"

namespace gk::passes {

/// A value that is given to a slot as its block ends.
struct Write {
    ir::BlockId block;
    ir::NodeId value;
};

std::vector<Write> writes_to(const ir::Program& program, const ir::Node& input);

/// By node, of the program as it is now. Only floats are active.
std::vector<bool> active_nodes(const ir::Program& program, const ir::Nodes& marks);

}  // namespace gk::passes
