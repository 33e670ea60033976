#include "tools/assists/hover.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/analysis/values.hpp"
#include "tools/text/topics.hpp"

namespace gk::tools {
namespace {

/// The innermost expression that the checker came to may be one around the name.
std::optional<std::string> type_of(const Analysis& analysis, const Mention& mention) {
    const std::optional<check::Typed> value = value_at(analysis, mention.token.begin);
    if (!value) return std::nullopt;
    const std::vector<Token> tokens = tokenise(value->span.text());
    const auto is_name_or_bracket = [&](const Token& token) {
        return token.text == mention.token.text || token.is_any({"(", ")"}) ||
               token.kind == Token::Kind::end;
    };
    const bool is_own =
        mention.role == Mention::Role::call
            ? std::ranges::find_if(tokens, &Token::is_name)->begin + value->span.begin ==
                  mention.token.begin
            : std::ranges::all_of(tokens, is_name_or_bracket);
    return is_own ? std::optional(value->type) : std::nullopt;
}

/// A parameter is no expression, but its first use is one.
const Mention& first_use(const Sight& sight, const Symbol& symbol, const Mention& declared) {
    const std::vector<Mention>& mentions = sight.files()[0]->mentions;
    const auto use = std::find_if(mentions.begin() + (&declared - mentions.data()) + 1,
                                  mentions.end(), [&](const Mention& later) {
                                      return later.role == Mention::Role::read &&
                                             later.token.text == declared.token.text &&
                                             sight.resolve(later) == symbol;
                                  });
    return use != mentions.end() ? *use : declared;
}

Hover describe_variable(const Sight& sight, const Analysis& analysis, const Mention& mention,
                        const Symbol& symbol) {
    Hover hover{.code = std::string(mention.token.text)};
    bool is_typed_here =
        mention.role != Mention::Role::label && mention.role != Mention::Role::call;
    const bool is_declared_here =
        symbol.file == sight.files()[0] && symbol.name().begin == mention.token.begin;
    if (symbol.variable->is_parameter) {
        hover.code = std::ranges::find(symbol.definition->parameters, mention.token.text,
                                       &Definition::Parameter::name)
                         ->text;
        hover.text = fmt::format("A parameter of {}.", symbol.definition->name.text);
        if (is_declared_here && hover.code != mention.token.text) is_typed_here = false;
    } else {
        hover.text =
            fmt::format("First bound on line {}{}.", symbol.span().line(),
                        symbol.file == sight.files()[0] ? "" : " of " + symbol.file->path());
    }
    if (!is_typed_here) return hover;
    std::optional<std::string> type = type_of(analysis, mention);
    if (!type && is_declared_here) type = type_of(analysis, first_use(sight, symbol, mention));
    if (type) hover.code = fmt::format("{}: {}", mention.token.text, *type);
    return hover;
}

Hover describe_function(const Analysis& analysis, const Mention& mention, const Symbol& symbol) {
    Hover hover{.code = std::string(symbol.definition->signature), .text = symbol.definition->help};
    if (mention.role != Mention::Role::call) return hover;
    if (const std::optional<std::string> type = type_of(analysis, mention))
        hover.code += "\n# here it gives " + *type;
    return hover;
}

}  // namespace

std::optional<Hover> hover_at(const Sight& sight, const Analysis& analysis, std::uint32_t offset) {
    const ScriptFile& file = *sight.files()[0];
    const Mention* mention = file.mention_at(offset);
    const Token& under = file.outline.tokens[file.outline.token_at(offset)];
    // A cursor just past a name means that name, unless it rests on something of its own.
    if (mention != nullptr && mention->token.end() == offset && under.begin == offset &&
        under.is_any({"[", "."}))
        mention = nullptr;
    if (const std::optional<Symbol> symbol =
            mention != nullptr ? sight.resolve(*mention) : std::nullopt) {
        Hover hover = symbol->is_function() ? describe_function(analysis, *mention, *symbol)
                                            : describe_variable(sight, analysis, *mention, *symbol);
        hover.span = file.outline.span(mention->token);
        return hover;
    }
    const Token& token = mention != nullptr ? mention->token : under;
    if (token.begin > offset) return std::nullopt;
    const bool has_topic = mention != nullptr || token.kind == Token::Kind::keyword;
    if (const Topic* topic = has_topic ? find_topic(token.text) : nullptr)
        return Hover{file.outline.span(token), std::string(topic->example),
                     std::string(topic->text)};
    const std::optional<check::Typed> value =
        mention == nullptr ? value_at(analysis, offset) : std::nullopt;
    return value ? std::optional(Hover{value->span, value->type}) : std::nullopt;
}

}  // namespace gk::tools
