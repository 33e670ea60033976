// The standard library and the built-ins, as scripts that an editor can show.
#pragma once

#include <string>
#include <vector>

#include "tools/names/script_file.hpp"

namespace gk::tools {

class Library {
public:
    /// The files' paths lie in that folder. Nothing is written there until `write` is called.
    explicit Library(std::string folder);

    /// The first is a list of the built-ins' signatures, each under its help.
    [[nodiscard]] const std::vector<ScriptFilePtr>& files() const { return files_; }
    [[nodiscard]] bool is_built_in(const ScriptFile& file) const {
        return &file == files_[0].get();
    }
    /// Null for any other path.
    [[nodiscard]] ScriptFilePtr file(const std::string& path) const;
    /// Sees to it that the file is at its path. Throws if it cannot be.
    void write(const ScriptFile& file) const;

private:
    std::string folder_;
    std::vector<ScriptFilePtr> files_;
};

}  // namespace gk::tools
