// Tokens, grouped into statements and blocks. For a script that parses, these are the parser's.
// Where a bracket or a brace is missing, indentation says where it was meant to be.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "dsl/source.hpp"
#include "tools/text/tokens.hpp"

namespace gk::tools {

/// A position in `Outline::tokens`.
using TokenId = std::size_t;

struct Statement;

struct Block {
    std::vector<Statement> statements;
    TokenId end = 0;  ///< its `}`, or without one the first token that is not in it
    bool is_closed = false;
};

/// A statement without a block, or the words before a block together with that block.
struct Clause {
    TokenId first = 0;
    TokenId end = 0;  ///< past its words, which is at the block's `{`
    std::optional<Block> block;
};

struct Statement {
    TokenId first = 0;
    TokenId end = 0;
    std::vector<Clause> clauses;  ///< each after the first begins with `else`
};

struct Outline {
    explicit Outline(dsl::SourcePtr text);

    dsl::SourcePtr source;
    std::vector<Token> tokens;
    std::vector<Statement> statements;

    [[nodiscard]] dsl::Span span(const Token& token) const {
        return {source, token.begin, token.end()};
    }
    /// The first token that ends after the offset, or else the `end`.
    [[nodiscard]] TokenId token_at(std::uint32_t offset) const;
    /// The statements that hold the token, the outermost first.
    [[nodiscard]] std::vector<const Statement*> statements_around(TokenId token) const;

    /// The name that follows `fn` or `kernel`.
    [[nodiscard]] std::optional<TokenId> defined_name(const Clause& clause) const;
    /// The `=`, `+=` or the like of an assignment or a `param`.
    [[nodiscard]] std::optional<TokenId> assignment(const Clause& clause) const;
    /// The names that an assignment, a `param` or a `for` gives values to, in whole or in part.
    [[nodiscard]] std::vector<TokenId> targets(const Clause& clause) const;
};

}  // namespace gk::tools
