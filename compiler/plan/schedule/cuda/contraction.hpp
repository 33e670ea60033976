// The CUDA compiler fuses a product into a sum as it sees fit, which depends on what else uses that
// product. Choosing here makes an element's bits the same in every layout.
#pragma once

#include <optional>

#include "compiler/ir/kernel_builder.hpp"

namespace gk::plan::cuda {

/// For a Copier's hook. A float sum takes in its first operand that is a product, and all other
/// sums and products are marked to be rounded by themselves.
std::optional<ir::ValueId> contracted(ir::KernelBuilder& builder, const ir::Kernel& from,
                                      ir::ValueId original, const ir::Value& copy);

}  // namespace gk::plan::cuda
