// The sizes that can be told while checking, when those of the program's arguments are not.
#pragma once

#include <cstdint>
#include <optional>

#include "compiler/ir/graph_builder.hpp"

namespace gk::check {

/// The size of an axis, if a constant close by in the graph gives it.
std::optional<std::int64_t> known_size(const ir::GraphBuilder& g, ir::NodeId x, int axis);

}  // namespace gk::check
