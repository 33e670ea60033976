#include "compiler/driver/precedents.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "compiler/check/scopes.hpp"

namespace gk::driver {
namespace {

/// A function lives only as long as its module.
bool holds_function(const check::Description& value) {
    return value.function != nullptr || std::ranges::any_of(value.items, holds_function);
}

bool outlives_module(const Precedents::Case& made) {
    return std::ranges::none_of(
               made.outcome,
               [](const auto& value) { return holds_function(value.second.description); }) &&
           std::ranges::none_of(made.variables, [](const auto& variable) {
               return variable.second && holds_function(variable.second->description);
           });
}

}  // namespace

Recall::Recall(const Precedents& before, const check::Module& module, const dsl::Script& script,
               dsl::Span focus)
    : before_(before), focus_(std::move(focus)) {
    for (const dsl::SourcePtr& source : module.sources()) {
        if (source != script.source) now_.imported_texts.push_back(source->text());
    }
    // Their order says whose names win.
    for (const dsl::Import& import : script.imports) now_.imported_texts.push_back(import.path);
    imports_changed_ = now_.imported_texts != before.imported_texts;
    find_changed(module, script);
}

bool Recall::is_in_focus(const dsl::Span& span) const {
    return focus_ && span.begin <= focus_.end && focus_.begin <= span.end;
}

void Recall::find_changed(const check::Module& module, const dsl::Script& script) {
    std::map<std::string, std::vector<std::string>> users;
    std::vector<std::string> pending;
    const auto use_by = [&](const std::string& user) {
        return [&users, &user](const std::string& name, const dsl::Span& /*span*/) {
            users[name].push_back(user);
        };
    };
    for (const dsl::Definition& definition : script.definitions) {
        const std::string& name = definition.name.text;
        now_.meanings[name] = definition.span.text();
        check::visit_names(definition, use_by(name));
        if (is_in_focus(definition.span)) pending.push_back(name);
    }
    for (const auto& [name, bound] : module.scopes().main.top_level) {
        std::string& meaning = now_.meanings[name].append(bound.is_param ? "\nparam " : "\nbound ");
        if (bound.binding == nullptr) continue;
        meaning += bound.binding->target.span.to(bound.binding->value.span).text();
        check::visit_names(bound.binding->value, use_by(name));
    }
    std::vector<std::pair<std::string, std::string>> differences;
    std::ranges::set_symmetric_difference(before_.meanings, now_.meanings,
                                          std::back_inserter(differences));
    for (auto& difference : differences) pending.push_back(std::move(difference.first));
    while (!pending.empty()) {
        const auto [name, is_new] = changed_.insert(std::move(pending.back()));
        pending.pop_back();
        if (is_new) std::ranges::copy(users[*name], std::back_inserter(pending));
    }
}

std::optional<Outcome> Recall::decide(const std::string& key, bool has_changed,
                                      Precedents::Case now, const Work& work) {
    std::vector<std::optional<Precedents::Case>>& cases = now_.cases[key];
    const std::size_t time = cases.size();
    if (const auto known = before_.cases.find(key);
        !has_changed && known != before_.cases.end() && time < known->second.size()) {
        const std::optional<Precedents::Case>& precedent = known->second[time];
        if (precedent && precedent->variables == now.variables)
            return cases.emplace_back(precedent)->outcome;
    }
    std::optional<Outcome> outcome = work();
    if (outcome) now.outcome = *outcome;
    cases.push_back(outcome && outlives_module(now) ? std::optional(std::move(now)) : std::nullopt);
    return outcome;
}

std::optional<Outcome> Recall::outcome_of(const dsl::Span& part,
                                          std::span<const dsl::Expr* const> expressions,
                                          const std::string& circumstances,
                                          const Variables& variables, const Work& work) {
    bool has_changed = imports_changed_ || is_in_focus(part);
    Precedents::Case now;
    for (const dsl::Expr* expression : expressions) {
        check::visit_names(*expression, [&](const std::string& name, const dsl::Span& /*span*/) {
            has_changed = has_changed || changed_.contains(name);
            if (const auto variable = variables.all.find(name); variable != variables.all.end())
                now.variables.insert(*variable);
        });
    }
    return decide(circumstances + '\n' + std::string(part.text()), has_changed, std::move(now),
                  work);
}

void Recall::check(const dsl::Definition& definition, const std::function<bool()>& work) {
    decide(definition.name.text, imports_changed_ || changed_.contains(definition.name.text), {},
           [&] { return work() ? std::optional(Outcome()) : std::nullopt; });
}

}  // namespace gk::driver
