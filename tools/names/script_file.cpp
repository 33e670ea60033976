#include "tools/names/script_file.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <span>
#include <utility>

#include "compiler/ir/dtype.hpp"
#include "dsl/parser.hpp"
#include "support/setting.hpp"
#include "tools/text/gap.hpp"

namespace gk::tools {
namespace {

using Role = Mention::Role;

std::string help_above(const Outline& outline, TokenId first) {
    const Gap gap(outline, first);
    std::string help;
    for (auto [text, follows_blank] : gap.comments) {
        if (follows_blank || help.starts_with('!')) help.clear();
        text.remove_prefix(text.starts_with("# ") ? 2 : 1);
        help.append(help.empty() ? "" : "\n").append(text);
    }
    return gap.ends_in_blank || help.starts_with('!') ? "" : help;
}

class Indexer {
public:
    explicit Indexer(ScriptFile& file)
        : file_(file), outline_(file.outline), tokens_(outline_.tokens) {}

    void add_top_level(const Statement& statement) {
        const Clause& first = statement.clauses[0];
        const std::optional<TokenId> name = outline_.defined_name(first);
        within_ = name ? &add_definition(statement, *name) : nullptr;
        if (tokens_[first.first].is("import") &&
            tokens_[first.first + 1].kind == Token::Kind::string) {
            const Token& string = tokens_[first.first + 1];
            file_.imports.push_back(
                {string,
                 imported_path(file_.path(), string.text.substr(1, string.text.size() - 2))});
        }
        if (!name) return add(statement);
        add_signature(*name, first.end);
        if (!first.block) return;
        for (const Statement& inner : first.block->statements) add(inner);
    }

private:
    [[nodiscard]] std::string_view text_between(TokenId first, TokenId end) const {
        return outline_.span(tokens_[first]).to(outline_.span(tokens_[end - 1])).text();
    }

    Definition& add_definition(const Statement& statement, TokenId name) {
        const Clause& clause = statement.clauses[0];
        dsl::Span span =
            outline_.span(tokens_[statement.first]).to(outline_.span(tokens_[statement.end - 1]));
        if (clause.block && !clause.block->is_closed) span.end = tokens_[clause.block->end].begin;
        Definition& definition = file_.definitions.emplace_back(
            Definition{tokens_[name], span, text_between(name - 1, clause.end),
                       help_above(outline_, statement.first), tokens_[name - 1].is("fn")});
        file_.definitions_by_name.emplace(definition.name.text, &definition);
        file_.mentions.push_back({definition.name, Role::definition});
        return definition;
    }

    Variable& bind(const Token& name, std::uint32_t visible_from) {
        Variables& variables = within_ != nullptr ? within_->variables : file_.variables;
        Variable& variable =
            variables.try_emplace(name.text, Variable{name, visible_from}).first->second;
        ++variable.bindings;
        file_.mentions.push_back({name, Role::binding, within_});
        return variable;
    }

    /// The first mention of a size or a type variable binds it.
    void add_annotation(TokenId first, TokenId end) {
        for (const Token& token : std::span(tokens_).subspan(first, end - first)) {
            if (!token.is_name() || token.text == "_") continue;
            if (ir::dtype_named(token.text) || within_->variables.contains(token.text)) {
                file_.mentions.push_back({token, Role::read, within_});
            } else {
                bind(token, within_->name.begin);
            }
        }
    }

    /// The first of these symbols outside any further brackets, or else `end`.
    [[nodiscard]] TokenId find(TokenId first, TokenId end,
                               std::initializer_list<std::string_view> symbols) const {
        for (int depth = 0; first < end && (depth > 0 || !tokens_[first].is_any(symbols)); ++first)
            depth += tokens_[first].opens() ? 1 : tokens_[first].closes() ? -1 : 0;
        return first;
    }

    void add_signature(TokenId name, TokenId end) {
        if (name + 1 == end || !tokens_[name + 1].is("(")) return;
        const TokenId close = find(name + 2, end, {")"});
        bool is_by_name = false;
        for (TokenId first = name + 2, next = 0; first < close; first = next + 1) {
            next = find(first, close, {","});
            const Token& token = tokens_[first];
            is_by_name = is_by_name || token.is("*");
            within_->repeats_last = within_->repeats_last || tokens_[next - 1].is("...");
            if (!token.is_name()) continue;
            within_->parameters.push_back({token.text, text_between(first, next), is_by_name});
            Variable& variable = bind(token, tokens_[close - 1].end());
            variable.is_parameter = true;
            variable.holds_function = !tokens_[first + 1].is(":");
            const TokenId equals = find(first, next, {"="});
            add_annotation(first + 1, equals);
            add_words(tokens_, equals, next);
        }
        add_annotation(close, end);
    }

    void add(const Statement& statement) {
        for (const Clause& clause : statement.clauses) {
            const std::optional<TokenId> assignment = outline_.assignment(clause);
            std::vector<TokenId> bound = outline_.targets(clause);
            // What changes a variable reads it first. Within a definition, that may be a constant.
            std::erase_if(bound, [&](TokenId target) {
                const bool changes = (assignment && !tokens_[*assignment].is("=")) ||
                                     tokens_[target + 1].is_any({"[", "."});
                if (const auto known = file_.variables.find(tokens_[target].text);
                    changes && within_ == nullptr && known != file_.variables.end())
                    ++known->second.bindings;
                return changes;
            });
            add_words(tokens_, clause.first, clause.end, bound);
            if (!clause.block) continue;
            for (const Statement& inner : clause.block->statements) add(inner);
        }
    }

    void add_words(const std::vector<Token>& tokens, TokenId first, TokenId end,
                   std::span<const TokenId> bound = {}) {
        std::vector<std::optional<std::size_t>> calls;  // for each open bracket
        for (TokenId i = first; i < end; ++i) {
            const Token& token = tokens[i];
            const bool is_mention =
                token.is_name() && token.text != "_" && (i == first || !tokens[i - 1].is("."));
            if (token.opens()) {
                const bool is_call = i > first && !file_.mentions.empty() &&
                                     file_.mentions.back().role == Role::call &&
                                     file_.mentions.back().token.begin == tokens[i - 1].begin;
                calls.push_back(is_call ? std::optional(file_.mentions.size() - 1) : std::nullopt);
            } else if (token.closes() && !calls.empty()) {
                calls.pop_back();
            } else if (token.kind == Token::Kind::string && strings_ < dsl::max_nesting) {
                const Setting deeper(strings_, strings_ + 1);
                for (const std::vector<Token>& field : fields_of(token))
                    add_words(field, 0, field.size());
            } else if (!is_mention) {
                continue;
            } else if (std::ranges::binary_search(bound, i)) {
                bind(token, tokens[end - 1].end());
            } else if (calls.empty() || !tokens[i + 1].is("=")) {
                add_use(token, i + 1 < end && tokens[i + 1].is("("));
            } else if (calls.back()) {
                file_.mentions.push_back({token, Role::label, within_, *calls.back()});
            }
        }
    }

    void add_use(const Token& name, bool is_call) {
        file_.mentions.push_back({name, is_call ? Role::call : Role::read, within_});
        if (is_call || within_ == nullptr) return;
        if (const auto own = within_->variables.find(name.text); own != within_->variables.end())
            own->second.holds_function = false;
    }

    ScriptFile& file_;
    const Outline& outline_;
    const std::vector<Token>& tokens_;
    Definition* within_ = nullptr;
    int strings_ = 0;  ///< the f-strings around the words that are being added
};

}  // namespace

std::string imported_path(const std::string& importer, std::string_view written) {
    return (std::filesystem::path(importer).parent_path() / written).lexically_normal();
}

ScriptFile::ScriptFile(dsl::SourcePtr source) : outline(std::move(source)) {
    definitions.reserve(outline.statements.size());  // as mentions point at them
    Indexer indexer(*this);
    for (const Statement& statement : outline.statements) indexer.add_top_level(statement);
}

const Mention* ScriptFile::mention_at(std::uint32_t offset) const {
    const auto found = std::ranges::lower_bound(
        mentions, offset, {}, [](const Mention& mention) { return mention.token.end(); });
    return found != mentions.end() && found->token.begin <= offset ? &*found : nullptr;
}

const Definition* ScriptFile::definition_around(std::uint32_t offset) const {
    const auto found = std::ranges::lower_bound(
        definitions, offset, {}, [](const Definition& definition) { return definition.span.end; });
    return found != definitions.end() && found->span.begin <= offset ? &*found : nullptr;
}

}  // namespace gk::tools
