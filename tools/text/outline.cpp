#include "tools/text/outline.hpp"

#include <algorithm>
#include <utility>

#include "dsl/parser.hpp"

namespace gk::tools {
namespace {

using Tokens = std::vector<Token>;

bool defines(const Token& token) { return token.is_any({"fn", "kernel"}); }

bool only_starts_statements(const Token& token) {
    return token.kind == Token::Kind::keyword &&
           token.is_any(
               {"fn", "kernel", "return", "for", "while", "break", "continue", "import", "param"});
}

bool separates(const Token& token) {
    return token.kind == Token::Kind::end || token.is_any({"{", "}", ";"});
}

/// For each token, whether it lies within a pair of round or square brackets, or closes one.
std::vector<bool> find_bracketed(const Tokens& tokens) {
    std::vector<TokenId> open;
    std::vector<TokenId> closer(tokens.size());
    for (TokenId i = 0; i < tokens.size(); ++i) {
        const Token& token = tokens[i];
        if (separates(token) || (token.starts_line && only_starts_statements(token))) {
            open.clear();
        } else if (token.opens()) {
            open.push_back(i);
        } else if (token.closes() && !open.empty()) {
            closer[open.back()] = i;
            open.pop_back();
        }
    }
    std::vector<bool> bracketed(tokens.size());
    for (TokenId i = 1, last = 0; i < tokens.size(); ++i) {
        last = std::max(last, closer[i - 1]);
        bracketed[i] = i <= last;
    }
    return bracketed;
}

bool braces_pair(std::span<const Token> tokens) {
    int depth = 0;
    for (const Token& token : tokens) {
        if (token.is("{")) ++depth;
        if (token.is("}") && --depth < 0) return false;
    }
    return depth == 0;
}

/// For each token, whether a brace is missing between the definitions' keywords around it.
std::vector<bool> find_unpaired(const Tokens& tokens) {
    std::vector<bool> unpaired(tokens.size());
    if (braces_pair(tokens)) return unpaired;
    for (TokenId first = 0, i = 1; i < tokens.size(); ++i) {
        if (!defines(tokens[i]) && i + 1 < tokens.size()) continue;
        std::fill(unpaired.begin() + first, unpaired.begin() + i,
                  !braces_pair(std::span(tokens).subspan(first, i - first)));
        first = i;
    }
    return unpaired;
}

class Outliner {
public:
    explicit Outliner(const Tokens& tokens)
        : tokens_(tokens), bracketed_(find_bracketed(tokens)), unpaired_(find_unpaired(tokens)) {}

    std::vector<Statement> script() {
        std::vector<Statement> statements;
        while (skip_semicolons().kind != Token::Kind::end) statements.push_back(statement());
        return statements;
    }

private:
    const Token& skip_semicolons() {
        while (tokens_[next_].is(";")) ++next_;
        return tokens_[next_];
    }

    [[nodiscard]] bool line_assigns(TokenId first) const {
        for (TokenId i = first + 1; !tokens_[i].starts_line && !separates(tokens_[i]); ++i) {
            if (tokens_[i].assigns() && !bracketed_[i]) return true;
        }
        return false;
    }

    /// Whether the line that starts at `next_` belongs to the clause above it.
    [[nodiscard]] bool goes_on(TokenId first, int open_brackets) const {
        const Token& last = tokens_[next_ - 1];
        const Token& next = tokens_[next_];
        if (bracketed_[next_]) return true;
        if (only_starts_statements(next))
            return defines(next) && tokens_[first].is("@") && next_ - first <= 5;
        if (next.is("if")) return last.is("else") && next_ == first + 1;
        if (open_brackets > 0) return next.indent > tokens_[first].indent || next.closes();
        if (next.is_any({"else", "->"})) return true;
        const bool is_unfinished = last.kind == Token::Kind::symbol
                                       ? !last.is_any({")", "]", ":", "."})
                                       : last.is_any({"and", "or", "if", "else"});
        return is_unfinished && (last.is(",") || !line_assigns(next_));
    }

    Clause clause() {
        Clause clause{next_};
        if (tokens_[next_].is("}")) return {clause.first, ++next_};
        for (int open = 0; !separates(tokens_[next_]); ++next_) {
            if (next_ > clause.first && tokens_[next_].starts_line && !goes_on(clause.first, open))
                break;
            open += tokens_[next_].opens() ? 1 : tokens_[next_].closes() ? -1 : 0;
        }
        clause.end = next_;
        if (!tokens_[next_].is("{")) return clause;
        if (depth_ > dsl::max_nesting) return {clause.first, next_ = tokens_.size() - 1};
        ++depth_;
        clause.block = block(tokens_[clause.first].indent);
        --depth_;
        return clause;
    }

    /// `indent` is that of the line which the block belongs to.
    Block block(std::uint32_t indent) {
        const bool goes_by_indent = unpaired_[next_++];
        Block block;
        while (skip_semicolons().kind != Token::Kind::end) {
            const Token& token = tokens_[next_];
            const bool is_judged = goes_by_indent && token.starts_line;
            block.is_closed = token.is("}") && (!is_judged || token.indent == indent);
            if (block.is_closed || (is_judged && token.indent <= indent) ||
                (goes_by_indent && defines(token)))
                break;
            block.statements.push_back(statement());
        }
        block.end = block.is_closed ? next_++ : next_;
        return block;
    }

    Statement statement() {
        Statement statement{next_};
        do {
            statement.clauses.push_back(clause());
        } while (statement.clauses.back().block && tokens_[next_].is("else"));
        statement.end = next_;
        return statement;
    }

    const Tokens& tokens_;
    std::vector<bool> bracketed_;
    std::vector<bool> unpaired_;
    TokenId next_ = 0;
    int depth_ = 0;
};

}  // namespace

Outline::Outline(dsl::SourcePtr text)
    : source(std::move(text)),
      tokens(tokenise(source->text())),
      statements(Outliner(tokens).script()) {}

TokenId Outline::token_at(std::uint32_t offset) const {
    return std::ranges::upper_bound(tokens.begin(), tokens.end() - 1, offset, {}, &Token::end) -
           tokens.begin();
}

std::vector<const Statement*> Outline::statements_around(TokenId token) const {
    std::vector<const Statement*> around;
    for (const std::vector<Statement>* list = &statements; list != nullptr;) {
        const auto found = std::ranges::upper_bound(*list, token, {}, &Statement::end);
        if (found == list->end() || found->first > token) break;
        around.push_back(&*found);
        list = nullptr;
        for (const Clause& clause : found->clauses) {
            if (clause.block && clause.end < token) list = &clause.block->statements;
        }
    }
    return around;
}

std::optional<TokenId> Outline::defined_name(const Clause& clause) const {
    for (TokenId i = clause.first; i + 1 < clause.end; ++i) {
        if (defines(tokens[i]) && tokens[i + 1].is_name()) return i + 1;
        if (!tokens[clause.first].is("@")) break;
    }
    return std::nullopt;
}

std::optional<TokenId> Outline::assignment(const Clause& clause) const {
    int depth = 0;
    for (TokenId i = clause.first; i < clause.end && !clause.block; ++i) {
        if (depth <= 0 && tokens[i].assigns()) return i;
        depth += tokens[i].opens() ? 1 : tokens[i].closes() ? -1 : 0;
    }
    return std::nullopt;
}

std::vector<TokenId> Outline::targets(const Clause& clause) const {
    const bool is_introduced = tokens[clause.first].is_any({"for", "param"});
    const TokenId end = assignment(clause).value_or(is_introduced ? clause.end : clause.first);
    std::vector<TokenId> names;
    int depth = 0;
    for (TokenId i = clause.first; i < end && !tokens[i].is("in"); ++i) {
        depth += tokens[i].is("[") ? 1 : tokens[i].is("]") ? -1 : 0;
        if (depth == 0 && tokens[i].is_name() && (i == 0 || !tokens[i - 1].is(".")))
            names.push_back(i);
    }
    return names;
}

}  // namespace gk::tools
