// The scripts that an editor works on: those that it has open, and behind them those on the disk.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/names/library.hpp"

namespace gk::tools {

struct Workspace {
    Library library;
    std::vector<std::string> folders;
    std::map<std::string, ScriptFilePtr> open;  ///< by path

    /// Throws a script error, which stands at `blame`, if there is no plain file to read.
    [[nodiscard]] dsl::SourcePtr source(const std::string& path, const dsl::Span& blame = {}) const;
    /// Null if it cannot be read.
    [[nodiscard]] ScriptFilePtr file(const std::string& path) const;
    /// Each script that is open or in one of the folders, and has that word in its text.
    [[nodiscard]] std::vector<ScriptFilePtr> files_with(std::string_view word) const;
};

}  // namespace gk::tools
