#include "runtime/session/standing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <sstream>

#include "compiler/check/scopes.hpp"

namespace gk::runtime {
namespace {

/// With `_` for each name that is not among `kept`.
std::string target_text(const dsl::Expr& target, const std::set<std::string>& kept) {
    if (const auto* name = std::get_if<dsl::Name>(&target.node))
        return kept.contains(name->text) ? name->text : "_";
    const auto* tuple = std::get_if<dsl::Tuple>(&target.node);
    if (tuple == nullptr) return "_";
    std::string text = "(";
    for (const dsl::Expr& item : tuple->items) text += target_text(item, kept) + ", ";
    return text + ")";
}

std::string constants_text(Session& session) {
    std::vector<const dsl::Assign*> bindings;
    std::map<const dsl::Assign*, std::set<std::string>> names;
    for (const auto& [name, bound] : session.module().scopes().main.top_level) {
        if (!session.is_constant(name)) continue;
        if (!names.contains(bound.binding)) bindings.push_back(bound.binding);
        names[bound.binding].insert(name);
    }
    std::string text;
    for (const dsl::Assign* binding : bindings)
        text += fmt::format("{} = {}\n", target_text(binding->target, names[binding]),
                            binding->value.span.text());
    return text;
}

std::string definition_text(const dsl::Definition& definition) {
    std::string text = "\n";
    std::istringstream help(definition.help);
    for (std::string line; std::getline(help, line);) text += fmt::format("# {}\n", line);
    if (definition.math) text += fmt::format("@math({})\n", definition.math->text);
    const dsl::Span whole{definition.span.source, definition.signature.begin, definition.span.end};
    return fmt::format("{}{}\n", text, whole.text());
}

}  // namespace

std::string standing_source(Session& session, std::span<const std::string> imports) {
    std::string text;
    for (const std::string& import : imports) text += import + "\n";
    text += constants_text(session);
    for (const auto& entry : session.module().scopes().main.functions)
        text += definition_text(*entry.second->definition);
    return text;
}

}  // namespace gk::runtime
