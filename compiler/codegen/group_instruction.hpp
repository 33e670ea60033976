// Hopper's matrix instruction names each of its sums, so no header can spell it for all widths.
#pragma once

#include <string>

#include "compiler/program/statement.hpp"

namespace gk::codegen {

/// The definition of the `start_product` that headers/group_product.cuh calls for this statement.
std::string group_instruction(const program::MultiplyTiles& product);

}  // namespace gk::codegen
