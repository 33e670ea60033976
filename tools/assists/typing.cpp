#include "tools/assists/typing.hpp"

#include <algorithm>
#include <set>

#include "compiler/ir/dtype.hpp"

namespace gk::tools {
namespace {

using Kind = Completion::Kind;

/// The last token that begins before the cursor.
std::optional<TokenId> token_before(const Outline& outline, std::uint32_t offset) {
    const TokenId next = outline.token_at(offset);
    if (outline.tokens[next].begin < offset) return next;
    return next > 0 ? std::optional(next - 1) : std::nullopt;
}

/// `first` is the argument's first token.
std::optional<std::size_t> parameter_for(const Definition& definition, const Token* first,
                                         std::size_t position) {
    const std::vector<Definition::Parameter>& parameters = definition.parameters;
    if (first[0].is_name() && first[1].is("=")) {
        const auto named = std::ranges::find(parameters, first->text, &Definition::Parameter::name);
        return named != parameters.end() ? std::optional<std::size_t>(named - parameters.begin())
                                         : std::nullopt;
    }
    if (position < parameters.size()) return position;
    return definition.repeats_last && !parameters.empty() ? std::optional(parameters.size() - 1)
                                                          : std::nullopt;
}

bool is_in_comment_or_string(const ScriptFile& file, TokenId before, std::uint32_t offset) {
    const Token& token = file.outline.tokens[before];
    if (token.kind == Token::Kind::string && offset <= token.end()) {
        return std::ranges::none_of(fields_of(token), [&](const std::vector<Token>& field) {
            return field.front().begin <= offset && offset <= field.back().begin;
        });
    }
    const std::size_t begin = token.begin < offset ? std::min(token.end(), offset) : 0;
    const std::string_view gap =
        std::string_view(file.outline.source->text()).substr(begin, offset - begin);
    return gap.find('#', gap.rfind('\n') + 1) != std::string_view::npos;
}

/// A record's names are known only where it is checked, so these are all that the files use.
std::vector<Completion> fields(const Sight& sight, std::uint32_t offset) {
    std::set<std::string_view> names;
    for (const ScriptFilePtr& file : sight.files()) {
        const std::vector<Token>& tokens = file->outline.tokens;
        for (TokenId i = 1; i + 1 < tokens.size(); ++i) {
            const bool is_field =
                tokens[i - 1].is(".") ||
                (tokens[i + 1].is("=") && file->mention_at(tokens[i].begin) == nullptr);
            if (tokens[i].is_name() && is_field && tokens[i].end() != offset &&
                tokens[i].text != "_")
                names.insert(tokens[i].text);
        }
    }
    std::vector<Completion> all;
    for (const std::string_view name : names) all.push_back({Kind::field, std::string(name)});
    return all;
}

void add_labels(const Sight& sight, std::uint32_t offset, std::vector<Completion>& all) {
    const std::optional<OpenCall> call = call_at(sight, offset);
    if (!call) return;
    for (const Definition::Parameter& parameter : call->function.definition->parameters) {
        if (parameter.is_by_name || parameter.text.find('=') != std::string_view::npos)
            all.push_back(
                {Kind::label, std::string(parameter.name) + '=', std::string(parameter.text)});
    }
}

}  // namespace

std::optional<OpenCall> call_at(const Sight& sight, std::uint32_t offset) {
    const ScriptFile& file = *sight.files()[0];
    const std::vector<Token>& tokens = file.outline.tokens;
    const std::optional<TokenId> before = token_before(file.outline, offset);
    const auto around =
        before ? file.outline.statements_around(*before) : std::vector<const Statement*>{};
    if (around.empty()) return std::nullopt;
    int depth = 0;
    std::size_t commas = 0;
    TokenId argument = 0;
    for (TokenId i = *before; i > around.back()->first; --i) {
        if (depth == 0 && tokens[i].is(",") && commas++ == 0) argument = i + 1;
        if (tokens[i].closes()) ++depth;
        if (!tokens[i].opens() || --depth >= 0) continue;
        const Mention* callee =
            tokens[i - 1].is_name() ? file.mention_at(tokens[i - 1].begin) : nullptr;
        const auto symbol = callee != nullptr && callee->role == Mention::Role::call
                                ? sight.resolve(*callee)
                                : std::nullopt;
        if (symbol && symbol->is_function())
            return OpenCall{*symbol, parameter_for(*symbol->definition,
                                                   &tokens[commas > 0 ? argument : i + 1], commas)};
        depth = 0;
        commas = 0;
    }
    return std::nullopt;
}

std::vector<Completion> completions_at(const Sight& sight, std::uint32_t offset) {
    const ScriptFile& file = *sight.files()[0];
    const std::vector<Token>& tokens = file.outline.tokens;
    TokenId before = token_before(file.outline, offset).value_or(0);
    if (is_in_comment_or_string(file, before, offset)) return {};
    const bool is_touched = tokens[before].end() >= offset;
    if (is_touched && tokens[before].kind == Token::Kind::number) return {};
    if (is_touched && tokens[before].kind != Token::Kind::symbol && before > 0) --before;
    if (tokens[before].is(".")) return fields(sight, offset);

    std::vector<Completion> all;
    if (tokens[before].is_any({"(", ","})) add_labels(sight, offset, all);
    for (const Symbol& symbol : sight.symbols_at(offset)) {
        Completion& completion =
            all.emplace_back(Completion{Kind::variable, std::string(symbol.name().text)});
        if (!symbol.is_function()) continue;
        completion.kind = Kind::function;
        completion.detail = symbol.definition->signature;
        completion.help = symbol.definition->help;
    }
    for (const char* name : {"pi", "inf", "nan"}) all.push_back({Kind::variable, name});
    for (const ir::DTypeTraits& type : ir::dtype_traits)
        all.push_back({Kind::type, std::string(type.name)});
    for (const std::string_view word : keywords())
        all.push_back({Kind::keyword, std::string(word)});
    all.push_back({Kind::keyword, "range"});
    return all;
}

}  // namespace gk::tools
