// A routine as text for people: what `gk emit --stage kernel` shows.
#pragma once

#include <string>

#include "compiler/program/routine.hpp"

namespace gk::program {

std::string listing(const Routine& routine);

}  // namespace gk::program
