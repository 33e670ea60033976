// Scripts from files.
#pragma once

#include "compiler/check/module.hpp"

namespace gk::runtime {

/// Throws a script error, which stands at `blame`, if the file cannot be read.
dsl::SourcePtr read_source(const std::string& path, const dsl::Span& blame = {});

/// A module whose imports are files, relative to the importing one.
check::Module make_module();

/// The name of the source that an import stands for.
std::string imported_name(const dsl::Import& import);

/// Turns the statements, of which the last is an expression, into a kernel with these parameters.
/// Returns its name.
std::string make_formula(dsl::Script& script, const std::vector<std::string>& parameters);

}  // namespace gk::runtime
