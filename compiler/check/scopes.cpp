#include "compiler/check/scopes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/stray_lines.hpp"
#include "compiler/check/walk.hpp"
#include "dsl/parser.hpp"
#include "stdlib/stdlib.hpp"
#include "support/restorer.hpp"

namespace gk::check {
namespace {

constexpr std::size_t max_import_depth = 64;
constexpr std::size_t names_swept_per_entry = 8;

/// The first that `find` gives for the scope's imports, and theirs. Each is asked once.
template <typename Find>
auto search_imports(const Scope& scope, Find find) -> decltype(find(scope)) {
    std::vector<const Scope*> pending = scope.imports;
    std::set<const Scope*> seen;
    while (!pending.empty()) {
        const Scope* next = pending.back();
        pending.pop_back();
        if (!seen.insert(next).second) continue;
        if (const auto found = find(*next)) return found;
        pending.insert(pending.end(), next->imports.begin(), next->imports.end());
    }
    return nullptr;
}

const Function* own_function(const Scope& scope, std::string_view name) {
    const auto found = scope.functions.find(name);
    return found == scope.functions.end() ? nullptr : found->second;
}

const TopLevelName* own_name(const Scope& scope, std::string_view name) {
    const auto found = scope.top_level.find(name);
    return found == scope.top_level.end() ? nullptr : &found->second;
}

void refuse_duplicates(const dsl::Script& script) {
    std::map<std::string_view, dsl::Span> seen;
    for (const dsl::Definition& definition : script.definitions) {
        const auto [first, is_new] = seen.emplace(definition.name.text, definition.name.span);
        if (is_new) continue;
        throw dsl::ScriptError({ErrorKind::name,
                                definition.name.span,
                                fmt::format("'{}' is defined twice", definition.name.text),
                                "",
                                {{first->second, "first here"}}});
    }
}

void note_top_level_names(const dsl::Script& script, Scope& scope) {
    std::vector<std::string> bound;
    collect_bindings(script.statements, bound);
    std::map<std::string_view, int> times;
    for (const std::string& name : bound) {
        ++times[name];
        scope.top_level[name] = {.scope = &scope};
    }
    for (const dsl::Stmt& statement : script.statements) {
        if (const auto* param = std::get_if<dsl::Param>(&statement.node)) {
            scope.top_level[param->name.text].is_param = true;
        }
        const auto* assign = std::get_if<dsl::Assign>(&statement.node);
        if (assign == nullptr || assign->op || base_of(assign->target) != nullptr) continue;
        std::vector<std::string> targets;
        collect_targets(assign->target, targets);
        for (const std::string& name : targets) {
            if (times[name] == 1) scope.top_level[name].binding = assign;
        }
    }
}

}  // namespace

void collect_targets(const dsl::Expr& target, std::vector<std::string>& names) {
    if (const auto* name = std::get_if<dsl::Name>(&target.node)) {
        names.push_back(name->text);
    } else if (const dsl::Expr* base = base_of(target)) {
        collect_targets(*base, names);
    } else {
        for (const dsl::Expr& item : std::get<dsl::Tuple>(target.node).items)
            collect_targets(item, names);
    }
}

void collect_bindings(std::span<const dsl::Stmt> block, std::vector<std::string>& names) {
    for_each_statement(block, [&](const dsl::Stmt& statement) {
        if (const auto* assign = std::get_if<dsl::Assign>(&statement.node)) {
            collect_targets(assign->target, names);
        } else if (const auto* param = std::get_if<dsl::Param>(&statement.node)) {
            names.push_back(param->name.text);
        } else if (const auto* counted = std::get_if<dsl::For>(&statement.node)) {
            names.push_back(counted->counter.text);
        }
    });
}

const dsl::Script& Scopes::add(dsl::Script script, Scope& scope, Shown shown) {
    if (&scope == &main) {
        imported_.clear();
        open_files_.clear();
    }
    refuse_duplicates(script);
    refuse_stray_lines(script, shown);
    open_files_.push_back(script.source->name());
    std::vector<const Scope*> imports;
    for (const dsl::Import& statement : script.imports) imports.push_back(&import(statement));
    open_files_.pop_back();

    scope.imports.insert(scope.imports.end(), imports.begin(), imports.end());
    const dsl::Script& kept = scripts_.emplace_back(std::move(script));
    for (const dsl::Definition& definition : kept.definitions) {
        const std::string& name = definition.name.text;
        scope.functions[name] = &functions_.emplace_back(Function{name, &definition, &scope});
    }
    note_top_level_names(kept, scope);
    if (&scope == &main && kept.definitions.empty())
        plain_entries_.push_back(std::prev(scripts_.end()));
    return kept;
}

void Scopes::drop_spent_entries() {
    // A sweep looks at every name, so sweeps grow rarer as the names grow in number.
    if (++entries_since_sweep_ * names_swept_per_entry < main.top_level.size()) return;
    entries_since_sweep_ = 0;
    std::set<const dsl::Assign*> bindings;
    for (const auto& entry : main.top_level) bindings.insert(entry.second.binding);
    bindings.erase(nullptr);
    std::erase_if(plain_entries_, [&](std::list<dsl::Script>::iterator script) {
        const bool is_spent =
            std::ranges::none_of(script->statements, [&](const dsl::Stmt& statement) {
                return bindings.contains(std::get_if<dsl::Assign>(&statement.node));
            });
        if (is_spent) scripts_.erase(script);
        return is_spent;
    });
}

const Scope& Scopes::import(const dsl::Import& import) {
    if (!loader_) dsl::fail(ErrorKind::context, import.span, "files cannot be imported here");
    const dsl::SourcePtr source = loader_(import);
    if (const auto at = std::ranges::find(open_files_, source->name()); at != open_files_.end()) {
        dsl::fail(ErrorKind::file, import.span,
                  fmt::format("the imports form a cycle: {} -> {}",
                              fmt::join(at, open_files_.end(), " -> "), source->name()));
    }
    if (open_files_.size() > max_import_depth) {
        dsl::fail(ErrorKind::limit, import.span,
                  fmt::format("imports nest more than {} deep", max_import_depth));
    }
    if (const auto known = imported_.find(source->name()); known != imported_.end())
        return *known->second;
    Scope& scope = scopes_.emplace_back();
    add(dsl::parse(source), scope);
    imported_[source->name()] = &scope;
    return scope;
}

const Function* Scopes::library_function(std::string_view name) {
    if (const Function* parsed = own_function(library_, name)) return parsed;
    const stdlib::Definition* definition = stdlib::find(name);
    if (definition == nullptr) return nullptr;
    const auto [file_name, text] = *definition->file;
    dsl::SourcePtr& source = library_files_[file_name];
    if (!source) source = dsl::make_source(std::string(file_name), std::string(text), true);
    add(dsl::parse_part({source, definition->begin, definition->end}), library_);
    return own_function(library_, name);
}

const Function* Scopes::function(const Scope& scope, std::string_view name) {
    const auto in = [&](const Scope& other) { return own_function(other, name); };
    if (const Function* own = in(scope)) return own;
    if (const Function* imported = search_imports(scope, in)) return imported;
    if (name.starts_with('_') && !scope.is_library) return nullptr;
    const Function* builtin = find_builtin(name);
    return builtin != nullptr ? builtin : library_function(name);
}

const TopLevelName* Scopes::top_level_name(const Scope& scope, std::string_view name) {
    const TopLevelName* own = own_name(scope, name);
    return own != nullptr ? own : imported_name(scope, name);
}

const TopLevelName* Scopes::imported_name(const Scope& scope, std::string_view name) {
    return search_imports(scope, [&](const Scope& other) {
        const TopLevelName* found = own_name(other, name);
        return found != nullptr && found->binding != nullptr ? found : nullptr;
    });
}

std::vector<std::string> Scopes::names(const Scope& scope) {
    std::set<std::string> found{"pi", "inf", "nan"};
    const auto collect = [&](const Scope& other) -> const Scope* {
        for (const auto& entry : other.functions) found.insert(entry.first);
        for (const auto& [name, bound] : other.top_level) {
            if (bound.binding != nullptr) found.insert(name);
        }
        return nullptr;
    };
    collect(scope);
    search_imports(scope, collect);
    for (const std::string_view name : stdlib::public_names()) found.emplace(name);
    for (const Function& builtin : builtin_functions()) {
        if (!builtin.name.starts_with('_')) found.insert(builtin.name);
    }
    for (const ir::DTypeTraits& type : ir::dtype_traits) found.emplace(type.name);
    return {found.begin(), found.end()};
}

Module::Module(ImportLoader loader) : scopes_(std::make_unique<Scopes>(std::move(loader))) {}
Module::Module(Module&&) noexcept = default;
Module& Module::operator=(Module&&) noexcept = default;
Module::~Module() = default;

const dsl::Script& Module::add(dsl::Script script, Shown shown) {
    return scopes_->add(std::move(script), scopes_->main, shown);
}

const dsl::Definition* Module::find(std::string_view name) const {
    const Function* function = scopes_->function(scopes_->main, name);
    return function != nullptr ? function->definition : nullptr;
}

std::function<void()> Module::undoer(std::span<const std::string> names) {
    Scope& main = scopes_->main;
    return [&main, imports = main.imports.size(), functions = restorer(main.functions, names),
            top_level = restorer(main.top_level, names)] {
        main.imports.resize(imports);
        functions();
        top_level();
    };
}

void Module::drop_spent_entries() { scopes_->drop_spent_entries(); }

bool Module::forget_definition(const std::string& name) {
    return scopes_->main.functions.erase(name) > 0;
}

void Module::forbid_printing() { scopes_->may_print = false; }

void Module::forget_constant(std::string_view name) {
    scopes_->main.top_level.erase(std::string(name));
}

std::optional<Help> Module::help(std::string_view name) const {
    const Function* function = scopes_->function(scopes_->main, name);
    if (function == nullptr) return std::nullopt;
    if (const Builtin* builtin = function->builtin) {
        return Help{fmt::format("{}({})", name, builtin->parameters), std::string(builtin->help)};
    }
    return Help{std::string(function->definition->signature.text()), function->definition->help};
}

std::vector<dsl::SourcePtr> Module::sources() const {
    std::vector<dsl::SourcePtr> all;
    for (const dsl::Script& script : scopes_->scripts()) {
        if (!script.source->is_library()) all.push_back(script.source);
    }
    return all;
}

std::vector<std::string> Module::names() const { return Scopes::names(scopes_->main); }

}  // namespace gk::check
