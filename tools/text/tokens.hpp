// Any text as tokens. The grammar stops at the first mistake and keeps no punctuation, but an
// editor's text is seldom whole, and a formatter must write every bracket back.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

namespace gk::tools {

/// Only spaces and comments lie between two tokens.
struct Token {
    enum class Kind : std::uint8_t { name, keyword, number, string, symbol, end };

    Kind kind = Kind::end;
    std::string_view text;
    std::uint32_t begin = 0;
    std::uint32_t indent = 0;  ///< the bytes of space that its line begins with
    bool starts_line = false;

    [[nodiscard]] std::uint32_t end() const { return begin + text.size(); }
    /// Whether it is that keyword or symbol.
    [[nodiscard]] bool is(std::string_view spelling) const {
        return kind != Kind::name && text == spelling;
    }
    [[nodiscard]] bool is_any(std::initializer_list<std::string_view> spellings) const;
    [[nodiscard]] bool is_name() const { return kind == Kind::name; }
    /// A round or square bracket.
    [[nodiscard]] bool opens() const { return is("(") || is("["); }
    [[nodiscard]] bool closes() const { return is(")") || is("]"); }
    /// `=`, `+=` and their like.
    [[nodiscard]] bool assigns() const;
    /// A `-` after it subtracts, and a `[` indexes.
    [[nodiscard]] bool ends_operand() const;
};

std::span<const std::string_view> keywords();

/// The last token is the `end`. A string without its closing quote ends with its line.
std::vector<Token> tokenise(std::string_view text);

/// The tokens of each expression between an f-string's braces, each with its own `end`. None for
/// any other token.
std::vector<std::vector<Token>> fields_of(const Token& string);

/// Whether a script can give something that name.
bool is_valid_name(std::string_view text);

}  // namespace gk::tools
