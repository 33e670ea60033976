// What a formula needs from its host, from its text alone.
#pragma once

#include "compiler/check/module.hpp"

namespace gk::runtime {

/// The parameters whose arguments the definition may read, and the names that it reads before
/// anything defines them. Each comes once, in the order of its first reading.
std::vector<std::string> names_read(const check::Module& module, const dsl::Definition& definition);

}  // namespace gk::runtime
