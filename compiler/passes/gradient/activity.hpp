// Which nodes vary with the arrays that a gradient is taken by.
#pragma once

#include <vector>

#include "compiler/ir/program.hpp"

namespace gk::passes {

/// A value that is given to a slot as its block ends.
struct Write {
    ir::BlockId block;
    ir::NodeId value;
};

/// By slot, in the order of the blocks.
std::vector<std::vector<Write>> writes_of(const ir::Program& program);

/// By node, of the program as it is now. Only floats are active.
std::vector<bool> active_nodes(const ir::Program& program, ir::NodeSpan marks);

}  // namespace gk::passes
