#include "tools/format/page.hpp"

#include "dsl/utf8.hpp"

namespace gk::tools {

void Page::new_line(std::size_t indent, bool after_blank) {
    if (!text_.empty()) text_ += after_blank ? "\n\n" : "\n";
    text_.append(indent, ' ');
}

void Page::start_line(const Gap& gap, std::size_t comment_indent, std::size_t indent, Blanks kept) {
    if (!gap.trailing.empty()) text_.append("  ").append(gap.trailing);
    bool keeps_blank = kept.first;
    for (const auto& [text, follows_blank] : gap.comments) {
        new_line(comment_indent, follows_blank && keeps_blank);
        text_ += text;
        keeps_blank = kept.between;
    }
    new_line(indent, gap.ends_in_blank && keeps_blank && kept.last);
}

std::size_t Page::column() const {
    return dsl::count_characters(std::string_view(text_).substr(text_.rfind('\n') + 1));
}

}  // namespace gk::tools
