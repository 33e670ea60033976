#include "runtime/picture/letters.hpp"

#include <algorithm>
#include <tao/pegtl.hpp>
#include <tao/pegtl/contrib/unescape.hpp>
#include <tuple>

namespace gk::picture {
namespace {

constexpr char32_t unknown_letter = U'\uFFFD';
/// Some letters have no width, so that any number of them would fit.
constexpr std::size_t most_letters_in_line = 200;

char32_t printable(char32_t letter) {
    if (letter < U' ' || (letter >= 0x7F && letter < 0xA0)) return U' ';
    // XML refuses these two.
    return letter == 0xFFFE || letter == 0xFFFF ? unknown_letter : letter;
}

/// How many of the letters go into the next line.
std::size_t line_length(std::u32string_view letters,
                        const std::function<bool(std::u32string_view)>& fits) {
    const std::size_t most = std::min(letters.size(), most_letters_in_line);
    std::size_t length = std::min<std::size_t>(most, 1);
    while (length < most && fits(letters.substr(0, length + 1))) ++length;
    return length;
}

}  // namespace

std::u32string letters_of(std::string_view text) {
    std::u32string letters;
    for (tao::pegtl::memory_input in(text, ""); !in.empty();) {
        const auto [letter, bytes] = tao::pegtl::internal::peek_utf8::peek(in);
        letters += bytes == 0 ? unknown_letter : printable(letter);
        in.bump_in_this_line(std::max<std::size_t>(bytes, 1));
    }
    return letters;
}

std::string to_utf8(std::u32string_view letters) {
    std::string text;
    for (const char32_t letter : letters)
        std::ignore = tao::pegtl::unescape::utf8_append_utf32(text, letter);
    return text;
}

std::vector<std::u32string> lines_of(std::string_view text, std::size_t most,
                                     const std::function<bool(std::u32string_view)>& fits) {
    std::vector<std::u32string> lines;
    std::u32string rest;
    while (lines.size() < most && !(rest.empty() && text.empty())) {
        if (rest.empty()) {
            const std::size_t end = std::min(text.find('\n'), text.size());
            rest = letters_of(text.substr(0, end));
            text.remove_prefix(std::min(end + 1, text.size()));
        }
        const std::size_t length = line_length(rest, fits);
        const bool may_break = length < rest.size() && lines.size() + 1 < most;
        const std::size_t space = may_break ? rest.rfind(U' ', length) : std::u32string::npos;
        lines.push_back(rest.substr(0, std::min(space, length)));
        rest.erase(0, space <= length ? space + 1 : length);
    }
    if (!rest.empty() && !lines.back().empty()) lines.back().pop_back();
    if (!rest.empty() || !text.empty()) lines.back() += U'…';
    return lines;
}

}  // namespace gk::picture
