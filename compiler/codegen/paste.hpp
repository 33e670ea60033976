// The building blocks of headers/, as text for generated code, which can include nothing.
#pragma once

#include <string>

#include "compiler/codegen/spelling.hpp"

namespace gk::codegen {

/// Those headers and all that they include, each once.
std::string pasted(const Headers& headers);

}  // namespace gk::codegen
