// A program as text, for people.
#pragma once

#include <string>

#include "compiler/ir/program.hpp"

namespace gk::ir {

std::string listing(const SegmentedProgram& program);

}  // namespace gk::ir
