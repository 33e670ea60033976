// Reading and replacing parts of arrays.
#pragma once

#include "compiler/check/context.hpp"

namespace gk::check {

/// One item between an index's brackets, evaluated.
struct Selector {
    enum class Kind : std::uint8_t { index, slice, new_axis, ellipsis };

    Kind kind = Kind::slice;
    Array index;
    std::optional<NodeId> start, stop, step;  ///< host
};

using Selectors = std::vector<Selector>;

Array read_part(Context& cx, const Array& base, const Selectors& selectors);
/// What becomes of index arrays that name one place twice.
enum class EqualIndices : std::uint8_t { last_wins, refused };

/// A copy of `given` with that part replaced.
Array replace_part(Context& cx, const Array& given, const Selectors& selectors, const Array& value,
                   EqualIndices equal = EqualIndices::last_wins);

/// Positions on an axis of this size. One out of range is an error wherever it is needed.
NodeId checked_position(Context& cx, const Array& index, NodeId size, bool from_end = true);

}  // namespace gk::check
