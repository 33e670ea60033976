// Scripts from files.
#pragma once

#include "compiler/check/module.hpp"

namespace gk::runtime {

/// Throws a script error, which stands at `blame`, if the file cannot be read.
dsl::SourcePtr read_source(const std::string& path, const dsl::Span& blame = {});

/// A module whose imports are files, relative to the importing one.
check::Module make_module();

}  // namespace gk::runtime
