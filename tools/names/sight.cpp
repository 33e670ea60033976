#include "tools/names/sight.hpp"

#include <set>
#include <span>
#include <utility>

namespace gk::tools {
namespace {

using Role = Mention::Role;

const Variable* find(const Variables& variables, std::string_view name) {
    const auto found = variables.find(name);
    return found != variables.end() ? &found->second : nullptr;
}

}  // namespace

Sight::Sight(const Workspace& workspace, ScriptFilePtr file)
    : library_(workspace.library), files_{std::move(file)} {
    std::set<std::string> seen{files_[0]->path()};
    // Later imports win.
    for (std::vector<Import> pending = files_[0]->imports; !pending.empty();) {
        const std::string path = std::move(pending.back().path);
        pending.pop_back();
        const ScriptFilePtr imported = seen.insert(path).second ? workspace.file(path) : nullptr;
        if (!imported) continue;
        files_.push_back(imported);
        pending.insert(pending.end(), imported->imports.begin(), imported->imports.end());
    }
}

std::optional<Symbol> Sight::function(std::string_view name) const {
    for (const std::vector<ScriptFilePtr>* files : {&files_, &library_.files()}) {
        for (const ScriptFilePtr& file : *files) {
            const auto found = file->definitions_by_name.find(name);
            if (found != file->definitions_by_name.end()) return Symbol{file, found->second};
        }
        if (name.starts_with('_') && !files_[0]->is_library()) break;
    }
    return std::nullopt;
}

std::optional<Symbol> Sight::variable(const Mention& mention) const {
    const auto is_bound = [&](const Variable* variable) {
        return variable != nullptr &&
               (mention.role == Role::binding || mention.token.begin >= variable->visible_from);
    };
    const std::string_view name = mention.token.text;
    if (mention.within != nullptr) {
        if (const Variable* own = find(mention.within->variables, name); is_bound(own))
            return Symbol{files_[0], mention.within, own};
    }
    const Variable* top_level = find(files_[0]->variables, name);
    if (mention.within == nullptr && is_bound(top_level))
        return Symbol{files_[0], nullptr, top_level};
    // What is left are constants, which are bound just once.
    for (const ScriptFilePtr& file : std::span(files_).subspan(mention.within == nullptr ? 1 : 0)) {
        const Variable* constant = find(file->variables, name);
        if (constant != nullptr && constant->bindings == 1) return Symbol{file, nullptr, constant};
    }
    return std::nullopt;
}

std::optional<Symbol> Sight::resolve(const Mention& mention) const {
    const std::string_view name = mention.token.text;
    if (mention.role == Role::definition)
        return Symbol{files_[0], files_[0]->definition_around(mention.token.begin)};
    if (mention.role == Role::label) {
        std::optional<Symbol> called = resolve(files_[0]->mentions[mention.call]);
        if (!called || !called->is_function()) return std::nullopt;
        called->variable = find(called->definition->variables, name);
        return called->variable != nullptr && called->variable->is_parameter ? called
                                                                             : std::nullopt;
    }
    std::optional<Symbol> held = variable(mention);
    if (held && (mention.role != Role::call || held->variable->holds_function)) return held;
    if (std::optional<Symbol> defined = function(name)) return defined;
    // A loop may read what its next lines bind.
    const Variable* later = find(files_[0]->variables, name);
    return held || later == nullptr ? held : Symbol{files_[0], nullptr, later};
}

std::vector<Symbol> Sight::symbols_at(std::uint32_t offset) const {
    std::vector<Symbol> symbols;
    const auto offer = [&](const Symbol& symbol) {
        Mention mention{symbol.name(), Role::read, files_[0]->definition_around(offset)};
        mention.token.begin = offset;
        if ((symbol.is_function() ? function(mention.token.text) : variable(mention)) == symbol)
            symbols.push_back(symbol);
    };
    if (const Definition* within = files_[0]->definition_around(offset)) {
        for (const auto& own : within->variables) offer({files_[0], within, &own.second});
    }
    for (const std::vector<ScriptFilePtr>* files : {&files_, &library_.files()}) {
        for (const ScriptFilePtr& file : *files) {
            for (const auto& top_level : file->variables) offer({file, nullptr, &top_level.second});
            for (const Definition& definition : file->definitions) offer({file, &definition});
        }
    }
    return symbols;
}

}  // namespace gk::tools
