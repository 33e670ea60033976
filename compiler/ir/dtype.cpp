#include "compiler/ir/dtype.hpp"

#include <algorithm>

namespace gk::ir {

static_assert(std::ranges::all_of(dtype_traits,
                                  [](const DTypeTraits& row) {
                                      return &traits(row.dtype) == &row;
                                  }),
              "the rows are in the order of DType");

std::optional<DType> dtype_named(std::string_view name) {
    const auto* const row = std::ranges::find(dtype_traits, name, &DTypeTraits::name);
    return row != dtype_traits.end() ? std::optional(row->dtype) : std::nullopt;
}

}  // namespace gk::ir
