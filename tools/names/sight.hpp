// What each name of a script stands for, by the checker's rules.
#pragma once

#include <optional>
#include <vector>

#include "tools/names/workspace.hpp"

namespace gk::tools {

/// A definition, a variable of the top level, or a definition's own variable.
struct Symbol {
    ScriptFilePtr file;
    const Definition* definition = nullptr;  ///< itself, or the one that its variable belongs to
    const Variable* variable = nullptr;

    [[nodiscard]] const Token& name() const {
        return variable != nullptr ? variable->name : definition->name;
    }
    [[nodiscard]] dsl::Span span() const { return file->outline.span(name()); }
    [[nodiscard]] bool is_function() const { return variable == nullptr; }
    /// Also if its file was read twice.
    bool operator==(const Symbol& other) const {
        return name().begin == other.name().begin && file->path() == other.file->path();
    }
};

/// All that one script can see: its own names, then those of its imports, then the library's.
class Sight {
public:
    Sight(const Workspace& workspace, ScriptFilePtr file);

    /// The script, and then all that it imports, directly or not.
    [[nodiscard]] const std::vector<ScriptFilePtr>& files() const { return files_; }

    [[nodiscard]] std::optional<Symbol> resolve(const Mention& mention) const;
    /// What could be named at that place, without what is hidden by a nearer name of its kind.
    [[nodiscard]] std::vector<Symbol> symbols_at(std::uint32_t offset) const;

private:
    [[nodiscard]] std::optional<Symbol> function(std::string_view name) const;
    [[nodiscard]] std::optional<Symbol> variable(const Mention& mention) const;

    const Library& library_;
    std::vector<ScriptFilePtr> files_;
};

}  // namespace gk::tools
