// Which nodes vary with the arrays that a gradient is taken by.
#pragma once

#include "compiler/ir/graph_builder.hpp"

namespace gk::passes {

/// The attribute of a `stretch` that is a marker. A mark has a serial number from 0.
inline constexpr std::int64_t stops_gradient = -1;
/// Then a mark, an input, and how many writes its slot has so far. If it gets more, it is at a
/// loop's head, and must not vary with the mark.
inline constexpr std::int64_t must_be_independent = -2;

inline bool is_marker(const ir::Node& node, std::int64_t which) {
    return node.kind == ir::NodeKind::stretch && !node.attributes.empty() &&
           node.attributes[0] == which;
}

/// A value that is given to a slot as its block ends.
struct Write {
    ir::BlockId block;
    ir::NodeId value;
};

std::vector<Write> writes_to(const ir::Program& program, const ir::Node& input);

/// By node, of the program as it is now. Only floats are active.
std::vector<bool> active_nodes(const ir::Program& program, const ir::Nodes& marks);

}  // namespace gk::passes
