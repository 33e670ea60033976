#include "runtime/cli/repl/versions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/scopes.hpp"
#include "compiler/check/walk.hpp"

namespace gk::cli {
namespace {

check::Visit collector(std::vector<Mention>& mentions) {
    return [&mentions](const dsl::Expr& expression) {
        if (const auto* call = std::get_if<dsl::Call>(&expression.node))
            mentions.push_back({call->callee.text, call->callee.span, true});
        if (const auto* name = std::get_if<dsl::Name>(&expression.node))
            mentions.push_back({name->text, expression.span});
    };
}

std::vector<Mention> outer_mentions(const dsl::Definition& definition) {
    std::set<std::string> outer;
    check::visit_outer_names(
        definition, [&](const std::string& name, const dsl::Span&) { outer.insert(name); });
    std::vector<Mention> mentions = mentions_in(definition.body);
    // A local variable hides no function from a call, as in `norm = norm(x)`, unless it is one.
    std::erase_if(mentions, [&](const Mention& mention) {
        return !outer.contains(mention.name) &&
               (!mention.is_call ||
                std::ranges::any_of(definition.parameters, [&](const dsl::Parameter& given) {
                    return given.name.text == mention.name && !given.annotation;
                }));
    });
    for (const dsl::Parameter& parameter : definition.parameters) {
        if (parameter.default_value) check::walk(*parameter.default_value, collector(mentions));
    }
    return mentions;
}

[[noreturn]] void refuse_two_meanings(const std::string& name) {
    throw std::invalid_argument(fmt::format(
        "'{}' was used as a built-in or an import before it got another meaning, and one script "
        "cannot give it both; :reset, and enter it in the other order",
        name));
}

}  // namespace

std::vector<Mention> mentions_in(const dsl::Block& block) {
    std::vector<Mention> mentions;
    check::walk(block, collector(mentions));
    return mentions;
}

const dsl::Script& Versions::enter(const dsl::SourcePtr& entry) {
    current_.clear();
    std::map<std::string, std::string_view> lent;
    for (const std::string& name : borrowed_) lent[name] = lent_text(name);
    const dsl::Script& script = replay_.define(entry, check::Shown::all);
    for (const dsl::Definition& definition : script.definitions) {
        definitions_[definition.name.text] = &definition;
        for (const Mention& mention : outer_mentions(definition)) wanted_.insert(mention.name);
    }
    for (const auto& [name, text] : lent) {
        if (!definitions_.contains(name) && lent_text(name) != text) refuse_two_meanings(name);
    }
    for (const dsl::Stmt& statement : script.statements) {
        const auto* assign = std::get_if<dsl::Assign>(&statement.node);
        std::vector<std::string> names;
        if (assign != nullptr) check::collect_targets(assign->target, names);
        for (const std::string& name : names) bindings_[name] = &statement;
    }
    for (const std::string& name : std::set(wanted_)) note_constant(name);
    // Any variable hides an imported constant from definitions, but only a constant hides a
    // built-in.
    const check::Scope& scope = module().scopes().main;
    for (const std::string& name : borrowed_constants_) {
        const bool is_imported = check::Scopes::imported_name(scope, name) != nullptr;
        if (constants_.contains(name) || (is_imported && scope.top_level.contains(name)))
            refuse_two_meanings(name);
    }
    return script;
}

void Versions::note_constant(const std::string& name) {
    const auto binding = bindings_.find(name);
    if (binding == bindings_.end()) return;
    try {
        if (!replay_.is_constant(name)) return;
    } catch (const dsl::ScriptError&) {
        // It reads a name that has since changed its type.
        return;
    }
    const dsl::Stmt* const statement = constants_[name] = binding->second;
    bindings_.erase(binding);
    check::visit_names(std::get<dsl::Assign>(statement->node).value,
                       [&](const std::string& other, const dsl::Span&) {
                           wanted_.insert(other);
                           note_constant(other);
                       });
}

void Versions::forget(const std::string& name) {
    current_.clear();
    replay_.forget(name);
    definitions_.erase(name);
    bindings_.erase(name);
    // A definition that still names a forgotten constant keeps it, unless another shows through.
    if (check::Scopes::imported_name(module().scopes().main, name) != nullptr)
        constants_.erase(name);
}

std::string_view Versions::lent_text(const std::string& name) const {
    const dsl::Definition* const found = module().find(name);
    return found != nullptr ? found->span.text() : "";
}

Version* Versions::called(const std::string& name) {
    Version* const version = function(name);
    if (version == nullptr && module().help(name)) borrowed_.insert(name);
    return version;
}

std::vector<Version*> Versions::standing() {
    std::vector<Version*> versions;
    for (const auto& entry : definitions_) versions.push_back(function(entry.first));
    return versions;
}

Version* Versions::function(const std::string& name) {
    const auto found = definitions_.find(name);
    if (found == definitions_.end()) return nullptr;
    const auto [place, is_new] = current_.try_emplace({name, true});
    const dsl::Definition& definition = *found->second;
    if (is_new)
        place->second = resolve({name, &definition, nullptr, outer_mentions(definition)},
                                definition.span.text());
    return place->second;
}

Version* Versions::meaning_in_definition(const Mention& mention) {
    const std::string& name = mention.name;
    const auto constant = constants_.find(name);
    if (constant == constants_.end() || (mention.is_call && module().help(name))) {
        Version* const version = definitions_.contains(name) ? function(name) : called(name);
        if (version != nullptr) version->is_passed |= !mention.is_call;
        if (version == nullptr && !mention.is_call &&
            !module().scopes().main.top_level.contains(name))
            borrowed_constants_.insert(name);
        return version;
    }
    const auto [place, is_new] = current_.try_emplace({name, false});
    if (is_new) {
        Version version{name, nullptr, constant->second};
        check::walk(std::get<dsl::Assign>(version.binding->node).value,
                    collector(version.mentions));
        place->second = resolve(std::move(version), constant->second->span.text());
    }
    return place->second;
}

/// The same text with the same meanings is one version, however often it was entered.
Version* Versions::resolve(Version version, std::string_view text) {
    std::vector<Version*> used;
    for (Mention& mention : version.mentions)
        used.push_back(mention.version = meaning_in_definition(mention));
    const auto [place, is_new] = known_.try_emplace({version.name, text, std::move(used)});
    if (is_new) ordered_.push_back(&(place->second = std::move(version)));
    return &place->second;
}

}  // namespace gk::cli
