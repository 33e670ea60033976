// Sizes that a program is checked for, and so is pinned to: those of the arrays that it keeps in
// registers. All other sizes stay open until planning.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "compiler/check/context.hpp"

namespace gk::check {

/// The host integers that a size was worked out from, itself among them, with their values.
using FixedSizes = std::map<NodeId, std::int64_t>;

/// Pins the program to whatever the host integer follows from. Nothing if it does not follow from
/// the sizes of the program's arguments in a plain way.
std::optional<std::int64_t> fix_size(Context& cx, NodeId size, FixedSizes& fixed);

/// The same where a general form would serve too. It is nothing for a size above `most`, and all
/// such sizes of one argument then share a program.
std::optional<std::int64_t> fix_size_if_small(Context& cx, NodeId size, std::int64_t most);

}  // namespace gk::check
