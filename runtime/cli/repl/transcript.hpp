// The REPL's entries as a script.
#pragma once

#include "runtime/session/session.hpp"

namespace gk::cli {

/// The lines that stand above its signature: its help and its math mode.
std::string heading_of(const dsl::Definition& definition);

/// Stands among the entries for `:del name`.
dsl::SourcePtr deletion_entry(const std::string& name);
std::optional<std::string> deleted_name(const dsl::SourcePtr& entry);

/// The script prints what the REPL showed. A definition or constant that was used and then changed
/// stays under a name such as `f_1`. Throws rather than replace a file that it did not write.
void save_transcript(const std::string& path, const std::vector<dsl::SourcePtr>& entries,
                     runtime::Session& session);

}  // namespace gk::cli
