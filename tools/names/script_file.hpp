// The names in one script, and what binds them. They are found from its tokens, so that a broken
// line keeps its names.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tools/text/outline.hpp"

namespace gk::tools {

struct Variable {
    Token name;  ///< where it is first bound
    std::uint32_t visible_from = 0;
    int bindings = 0;
    bool is_parameter = false;
    /// A parameter that has no annotation and is only ever called.
    bool holds_function = false;
};

using Variables = std::map<std::string_view, Variable>;

struct Definition {
    struct Parameter {
        std::string_view name;
        std::string_view text;  ///< within the signature, with its annotation and its default
        bool is_by_name = false;
    };

    Token name;
    dsl::Span span;
    std::string_view signature;
    std::string help;
    bool is_fn = false;
    bool repeats_last = false;  ///< a built-in that takes any number of its last parameter
    std::vector<Parameter> parameters;
    /// Its parameters, the names in their annotations, and all that its body binds.
    Variables variables;
};

/// One place where a name stands. A record's fields are not among them.
struct Mention {
    enum class Role : std::uint8_t {
        definition,
        binding,
        read,
        call,
        label,  ///< of an argument that is passed by name
    };

    Token token;
    Role role = Role::read;
    const Definition* within = nullptr;
    std::size_t call = 0;  ///< for a label: the position of its call among the mentions
};

struct Import {
    Token string;
    std::string path;  ///< from where the importing file's own path starts
};

/// The path that an import of that file stands for.
std::string imported_path(const std::string& importer, std::string_view written);

struct ScriptFile {
    explicit ScriptFile(dsl::SourcePtr source);
    ScriptFile(const ScriptFile&) = delete;
    ScriptFile& operator=(const ScriptFile&) = delete;

    Outline outline;
    std::vector<Definition> definitions;
    std::map<std::string_view, const Definition*> definitions_by_name;
    Variables variables;  ///< of the top level
    std::vector<Import> imports;
    std::vector<Mention> mentions;  ///< in the order of the text

    [[nodiscard]] const std::string& path() const { return outline.source->name(); }
    [[nodiscard]] bool is_library() const { return outline.source->is_library(); }
    /// The one that a cursor there touches, or null.
    [[nodiscard]] const Mention* mention_at(std::uint32_t offset) const;
    [[nodiscard]] const Definition* definition_around(std::uint32_t offset) const;
};

using ScriptFilePtr = std::shared_ptr<const ScriptFile>;

}  // namespace gk::tools
