// What `gk lsp` does.
#pragma once

#include <string>

namespace gk::tools::lsp {

/// Speaks the Language Server Protocol on standard input and output, until the editor ends it.
/// Returns the exit status. Throws if the input is not in the protocol's frames.
int serve(std::string library_folder);

}  // namespace gk::tools::lsp
