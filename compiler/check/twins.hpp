// Arithmetic on `zeros`, `ones` and `eye` with untyped numbers. Its type is that of the first typed
// float that it meets, which is not known yet, so it is built twice: in f32 and in f64. The one
// that nothing uses is never computed.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/check/context.hpp"

namespace gk::check {

/// The array's node as it would be had all its arithmetic been done in f64, if that is known.
std::optional<NodeId> precise_twin(Context& cx, const Array& x);

/// Whether the operands are blanks, their twinned results, integers and untyped numbers, with at
/// least one of the first two.
bool may_twin(Context& cx, std::span<const Array> operands);

/// `narrow` as a default f32, whose twin is what `build` makes of the operands in f64.
Array twinned(Context& cx, Array narrow, std::vector<Array> operands,
              const std::function<Array(const std::vector<Array>&)>& build);

}  // namespace gk::check
