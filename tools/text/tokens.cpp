#include "tools/text/tokens.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "dsl/parser.hpp"

namespace gk::tools {
namespace {

using namespace std::string_view_literals;
using Kind = Token::Kind;

constexpr std::array reserved{"kernel"sv, "fn"sv,     "return"sv, "if"sv,    "else"sv,
                              "for"sv,    "in"sv,     "while"sv,  "break"sv, "continue"sv,
                              "and"sv,    "or"sv,     "not"sv,    "true"sv,  "false"sv,
                              "None"sv,   "import"sv, "as"sv,     "param"sv};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_quote(char c) { return c == '"' || c == '\''; }
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// The grammar says which characters beyond ASCII are letters. Here all are.
bool is_word_byte(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c) ||
           static_cast<unsigned char>(c) >= 0x80;
}

char at(std::string_view text, std::size_t i) { return i < text.size() ? text[i] : '\n'; }

// Each of these gives the length of what the text starts with.

std::size_t word_length(std::string_view text) {
    return std::ranges::find_if_not(text, is_word_byte) - text.begin();
}

std::size_t number_length(std::string_view text) {
    if (text.starts_with("0x") || text.starts_with("0X")) return word_length(text);
    bool has_point = false;
    std::size_t i = 0;
    for (char c = at(text, i);; c = at(text, ++i)) {
        const bool is_sign = (c == '+' || c == '-') && (text[i - 1] == 'e' || text[i - 1] == 'E');
        if (c == '.' ? std::exchange(has_point, true) : !is_word_byte(c) && !is_sign) return i;
    }
}

std::size_t quoted_length(std::string_view text) {
    std::size_t i = 1;
    while (at(text, i) != '\n' && text[i] != text[0])
        i += text[i] == '\\' && at(text, i + 1) != '\n' ? 2 : 1;
    return at(text, i) == '\n' ? i : i + 1;
}

bool starts_f_string(std::string_view text) { return at(text, 0) == 'f' && is_quote(at(text, 1)); }

using Fields = std::vector<std::string_view>;

std::size_t f_string_length(std::string_view text, Fields& fields, int nesting = 0);

/// Of an expression in an f-string, up to its format or its closing brace.
std::size_t field_length(std::string_view text, int nesting) {
    int depth = 0;
    std::size_t i = 0;
    for (char c = at(text, i); c != '\n' && c != '}' && (c != ':' || depth > 0); c = at(text, i)) {
        const std::string_view rest = text.substr(i);
        depth += c == '(' || c == '[' ? 1 : c == ')' || c == ']' ? -1 : 0;
        if (Fields inner; starts_f_string(rest) && nesting < dsl::max_nesting) {
            i += f_string_length(rest, inner, nesting + 1);
        } else {
            i += is_quote(c) ? quoted_length(rest) : std::max<std::size_t>(word_length(rest), 1);
        }
    }
    return i;
}

/// It also lists the expressions.
std::size_t f_string_length(std::string_view text, Fields& fields, int nesting) {
    std::size_t i = 2;
    while (at(text, i) != '\n' && text[i] != text[1]) {
        if (text.substr(i, 2) == "{{" || (text[i] == '\\' && at(text, i + 1) != '\n')) {
            i += 2;
        } else if (text[i++] == '{') {
            i += fields.emplace_back(text.substr(i, field_length(text.substr(i), nesting))).size();
        }
    }
    return at(text, i) == '\n' ? i : i + 1;
}

std::size_t symbol_length(std::string_view text) {
    if (text.starts_with("...")) return 3;
    if (text.starts_with("->")) return 2;
    const std::size_t length =
        "*/<>"sv.find(text[0]) != std::string_view::npos && at(text, 1) == text[0] ? 2 : 1;
    const bool takes_equals = "+-*/%@&|^<>=!"sv.find(text[0]) != std::string_view::npos;
    return takes_equals && at(text, length) == '=' ? length + 1 : length;
}

std::pair<Kind, std::size_t> first_token(std::string_view text) {
    if (is_digit(text[0]) || (text[0] == '.' && is_digit(at(text, 1))))
        return {Kind::number, number_length(text)};
    if (is_quote(text[0])) return {Kind::string, quoted_length(text)};
    if (starts_f_string(text)) {
        Fields fields;
        return {Kind::string, f_string_length(text, fields)};
    }
    const std::size_t length = word_length(text);
    if (length == 0) return {Kind::symbol, symbol_length(text)};
    const bool is_reserved = std::ranges::find(reserved, text.substr(0, length)) != reserved.end();
    return {is_reserved ? Kind::keyword : Kind::name, length};
}

}  // namespace

bool Token::is_any(std::initializer_list<std::string_view> spellings) const {
    return kind != Kind::name && std::ranges::find(spellings, text) != spellings.end();
}

bool Token::assigns() const {
    return kind == Kind::symbol && text.ends_with('=') && !is_any({"==", "!=", "<=", ">="});
}

bool Token::ends_operand() const {
    return kind == Kind::name || kind == Kind::number || kind == Kind::string ||
           is_any({")", "]", "true", "false", "None"});
}

std::span<const std::string_view> keywords() { return reserved; }

std::vector<Token> tokenise(std::string_view text) {
    std::vector<Token> tokens;
    Token next{.starts_line = true};
    for (std::size_t i = 0; i < text.size();) {
        if (text[i] == '#') {
            i = std::min(text.find('\n', i), text.size());
        } else if (text[i] == '\n') {
            next = {.starts_line = true};
            ++i;
        } else if (is_space(text[i])) {
            if (next.starts_line) ++next.indent;
            ++i;
        } else {
            auto [kind, length] = first_token(text.substr(i));
            const bool is_member =
                !tokens.empty() && tokens.back().is(".") && tokens.back().end() == i;
            if (is_member && kind == Kind::keyword) kind = Kind::name;
            tokens.push_back({kind, text.substr(i, length), static_cast<std::uint32_t>(i),
                              next.indent, std::exchange(next.starts_line, false)});
            i += length;
        }
    }
    tokens.push_back({Kind::end, {}, static_cast<std::uint32_t>(text.size()), 0, true});
    return tokens;
}

std::vector<std::vector<Token>> fields_of(const Token& string) {
    Fields texts;
    if (starts_f_string(string.text)) f_string_length(string.text, texts);
    std::vector<std::vector<Token>> fields;
    for (const std::string_view text : texts) {
        for (Token& token : fields.emplace_back(tokenise(text)))
            token.begin += string.begin + (text.data() - string.text.data());
    }
    return fields;
}

bool is_valid_name(std::string_view text) {
    const Token first = tokenise(text).front();
    if (!first.is_name() || first.text != text) return false;
    try {
        dsl::parse(dsl::make_source("", std::string(text) + " = 0"));
        return true;
    } catch (const dsl::ScriptError&) {
        return false;
    }
}

}  // namespace gk::tools
