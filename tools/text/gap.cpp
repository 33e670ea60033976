#include "tools/text/gap.hpp"

namespace gk::tools {

Gap::Gap(const Outline& outline, TokenId token) {
    TokenId first = token;
    while (first > 0 && outline.tokens[first - 1].is(";")) --first;
    const std::size_t begin = first == 0 ? 0 : outline.tokens[first - 1].end();
    const std::string_view text =
        std::string_view(outline.source->text()).substr(begin, outline.tokens[token].begin - begin);
    int newlines = first == 0 ? 1 : 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '\n') ++newlines;
        if (text[i] != '#') continue;
        std::string_view comment = text.substr(i, text.find('\n', i) - i);
        i += comment.size() - 1;
        comment = comment.substr(0, comment.find_last_not_of(" \t") + 1);
        if (newlines == 0) {
            trailing = comment;
        } else {
            comments.push_back({comment, newlines > 1});
        }
        newlines = 0;
    }
    ends_in_blank = newlines > 1;
}

}  // namespace gk::tools
