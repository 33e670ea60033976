// Makes a whole translation unit of a kernel's body.
#pragma once

#include "compiler/codegen/value_printer.hpp"

namespace gk::codegen {

/// The headers that the body needs, each pasted in once; `struct Args`, with an 8-byte slot for
/// each argument; and the entry point, all in the namespace `gk`. `signature` must make `args` a
/// pointer or a value of that struct, and the body sees each argument as a local.
std::string wrap(const plan::Launch& launch, const ValuePrinter& body, std::string_view signature,
                 bool by_pointer);

}  // namespace gk::codegen
