// Scripts from files.
#pragma once

#include "compiler/check/module.hpp"

namespace gk::runtime {

/// The file's bytes, as they are. Throws a script error, which stands at `blame`, if it cannot be
/// read.
std::string read_script(const std::string& path, const dsl::Span& blame = {});
/// The same, as a source.
dsl::SourcePtr read_source(const std::string& path, const dsl::Span& blame = {});

/// The file that an import names, relative to the importing one.
dsl::SourcePtr read_import(const dsl::Import& import);

/// A module whose imports are those files.
check::Module make_module();

/// The name of the source that an import stands for.
std::string imported_name(const dsl::Import& import);

/// Turns the statements, of which the last is an expression, into a kernel with these parameters.
/// Returns its name.
std::string make_formula(dsl::Script& script, const std::vector<std::string>& parameters);

}  // namespace gk::runtime
