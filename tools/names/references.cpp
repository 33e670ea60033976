#include "tools/names/references.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <iterator>
#include <set>

namespace gk::tools {
namespace {

/// Those that may name the symbol: its own, and the workspace's with all that they import.
std::vector<Sight> sights_of(const Workspace& workspace, const Symbol& symbol) {
    std::vector<Sight> sights{{workspace, symbol.file}};
    if (symbol.definition != nullptr && !symbol.is_function() && !symbol.variable->is_parameter)
        return sights;
    std::set<std::string> seen{symbol.file->path()};
    // Every import has this word, and may lead out of the folders.
    std::vector<ScriptFilePtr> files = workspace.files_with(symbol.name().text);
    for (const ScriptFilePtr& importer : workspace.files_with("import"))
        std::ranges::copy(Sight(workspace, importer).files(), std::back_inserter(files));
    for (const ScriptFilePtr& file : files) {
        if (seen.insert(file->path()).second) sights.emplace_back(workspace, file);
    }
    return sights;
}

std::vector<const Mention*> mentions_of(const Sight& sight, const Symbol& symbol) {
    std::vector<const Mention*> found;
    for (const Mention& mention : sight.files()[0]->mentions) {
        if (mention.token.text == symbol.name().text && sight.resolve(mention) == symbol)
            found.push_back(&mention);
    }
    return found;
}

bool is_type_variable(std::string_view name) {
    return name.size() == 1 && std::isupper(static_cast<unsigned char>(name[0])) != 0;
}

/// Whether it stands for a type in its definition's signature.
bool names_a_type(const Symbol& symbol) {
    const Outline& outline = symbol.file->outline;
    const TokenId token = outline.token_at(symbol.name().begin);
    return symbol.definition != nullptr && !symbol.is_function() &&
           outline.tokens[token - 1].is(":");
}

/// The name must be new wherever the symbol is used, and wherever it would hide something.
void refuse_clashes(const Sight& sight, const Symbol& symbol, const std::string& name) {
    const ScriptFile& file = *sight.files()[0];
    std::set<const Definition*> users;
    for (const Mention* mention : mentions_of(sight, symbol)) {
        if (mention->role != Mention::Role::label) users.insert(mention->within);
    }
    const bool is_shared = symbol.is_function() || symbol.definition == nullptr;
    const bool sees_symbol =
        is_shared && std::ranges::count(sight.files(), symbol.file->path(), &ScriptFile::path) > 0;
    const auto refuse = [&](const dsl::Span& place) {
        throw CannotRename(fmt::format("'{}' is in use already, at {}", name, to_string(place)));
    };
    for (const Mention& mention : file.mentions) {
        if (mention.token.text != name || mention.role == Mention::Role::label) continue;
        const bool is_own = mention.within != nullptr && mention.within->variables.contains(name) &&
                            mention.role != Mention::Role::call;
        if (users.contains(mention.within) || (sees_symbol && !is_own))
            refuse(file.outline.span(mention.token));
    }
    if (!is_shared || users.empty()) return;
    for (const Symbol& other : sight.symbols_at(0)) {
        if (other.name().text == name && !other.file->is_library()) refuse(other.span());
    }
}

}  // namespace

std::vector<dsl::Span> references(const Workspace& workspace, const Symbol& symbol) {
    std::vector<dsl::Span> places;
    for (const Sight& sight : sights_of(workspace, symbol)) {
        const ScriptFile& file = *sight.files()[0];
        if (file.is_library() && !workspace.open.contains(file.path())) continue;
        for (const Mention* mention : mentions_of(sight, symbol))
            places.push_back(file.outline.span(mention->token));
    }
    return places;
}

void require_renamable(const std::optional<Symbol>& symbol) {
    if (!symbol) throw CannotRename("there is no name of yours here");
    if (symbol->file->is_library())
        throw CannotRename(fmt::format("'{}' belongs to the library", symbol->name().text));
}

std::vector<dsl::Span> places_to_rename(const Workspace& workspace, const Symbol& symbol,
                                        const std::string& name) {
    require_renamable(symbol);
    if (name == symbol.name().text) return {};
    if (!is_valid_name(name) || name == "_")
        throw CannotRename(fmt::format("'{}' cannot be a name", name));
    if (names_a_type(symbol) && !is_type_variable(name))
        throw CannotRename("the name of a type in an annotation is one capital letter");
    for (const Sight& sight : sights_of(workspace, symbol)) refuse_clashes(sight, symbol, name);
    return references(workspace, symbol);
}

}  // namespace gk::tools
