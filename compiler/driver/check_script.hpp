// What `gk check` does.
#pragma once

#include <vector>

#include "compiler/check/findings.hpp"
#include "compiler/check/module.hpp"
#include "compiler/ir/op.hpp"
#include "dsl/diagnostic.hpp"

namespace gk::driver {

/// The script's errors that show without running it or reading its data, and that do not follow
/// from each other. If it has syntax errors, only those. `module` is empty, and loads its imports.
/// With them come the types of its expressions.
check::Findings analyse(const dsl::SourcePtr& source, ir::MathMode math,
                        check::Module module = check::Module());

/// Those errors, in the order of the text.
std::vector<dsl::Diagnostic> check_script(const dsl::SourcePtr& source, ir::MathMode math,
                                          check::Module module = check::Module());

}  // namespace gk::driver
