// A loop that counts up by 1 to a fixed end, and whose work is one block.
#pragma once

#include <optional>

#include "compiler/ir/program.hpp"

namespace gk::passes {

struct CountedLoop {
    ir::BlockId head = 0;  ///< reads what the loop carries, and tests `count < end`
    ir::BlockId work = 0;
    ir::NodeId count = 0;
    ir::NodeId end = 0;
};

/// `body` is a loop's.
std::optional<CountedLoop> as_counted(const ir::Program& program, ir::RegionId body);

}  // namespace gk::passes
