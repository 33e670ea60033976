#include "dsl/literal.hpp"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <charconv>

#include "dsl/diagnostic.hpp"

namespace gk::dsl {
namespace {

/// Each of `doubled` stands twice in the text, and means itself once.
std::string decoded(const Span& token, std::string_view doubled) {
    constexpr std::string_view escapes = "nt\\\"'";
    constexpr std::string_view meanings = "\n\t\\\"'";
    const std::string& text = token.source->text();
    std::string value;
    for (std::uint32_t at = token.begin; at < token.end; ++at) {
        if (text[at] != '\\') {
            value += text[at];
            if (doubled.find(text[at]) != std::string_view::npos) ++at;
            continue;
        }
        const std::size_t escape = escapes.find(text[++at]);
        if (escape == std::string_view::npos) {
            fail(ErrorKind::syntax, {token.source, at - 1, at}, "unknown escape in a string",
                 R"(the escapes are \n \t \\ \" and \')");
        }
        value += meanings[escape];
    }
    return value;
}

}  // namespace

Expr number_literal(const Span& token) {
    std::string digits(token.text());
    const bool stray_underscore = digits.ends_with('_') || digits.find("__") != std::string::npos;
    std::erase(digits, '_');
    const bool is_hex = digits.starts_with("0x") || digits.starts_with("0X");
    const bool is_imaginary = !is_hex && (digits.ends_with('j') || digits.ends_with('J'));
    if (is_imaginary) digits.pop_back();
    const char* const end = digits.data() + digits.size();

    if (is_imaginary || (!is_hex && digits.find_first_of(".eE") != std::string::npos)) {
        double value = 0;
        if (fast_float::from_chars(digits.data(), end, value).ptr == end && !stray_underscore) {
            if (is_imaginary) return {token, ImaginaryLiteral{value}};
            return {token, FloatLiteral{value}};
        }
    } else {
        std::uint64_t value = 0;
        const auto [stop, error] =
            std::from_chars(digits.data() + (is_hex ? 2 : 0), end, value, is_hex ? 16 : 10);
        if (error == std::errc::result_out_of_range) {
            fail(ErrorKind::value, token, "this integer does not fit 64 bits",
                 "write it as a float, with a decimal point");
        }
        if (!is_hex && value != 0 && digits.starts_with('0')) {
            fail(ErrorKind::syntax, token, "an integer may not start with 0",
                 "drop the leading zeros; gk has no octal numbers");
        }
        if (error == std::errc{} && stop == end && !stray_underscore) {
            return {token, IntLiteral{value}};
        }
    }
    fail(ErrorKind::syntax, token, fmt::format("'{:.40}' is not a number", token.text()),
         "numbers look like 12, 1_000, 0xff, 1.5 and 1e-3; a cast such as f32(1.5) gives a type");
}

std::string string_literal(const Span& token) {
    return decoded({token.source, token.begin + 1, token.end - 1}, "");
}

std::string format_text(const Span& token) { return decoded(token, "{}"); }

}  // namespace gk::dsl
