// The REPL's entries as a script.
#pragma once

#include "runtime/session/session.hpp"

namespace gk::cli {

/// The script prints what the REPL showed. It has only the last version of each definition, and of
/// each constant that one uses. Throws rather than replace a file that it did not write.
void save_transcript(const std::string& path, const std::vector<dsl::SourcePtr>& entries,
                     runtime::Session& session);

}  // namespace gk::cli
