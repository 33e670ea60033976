#include "dsl/source.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dsl/utf8.hpp"

namespace gk::dsl {
namespace {

std::string normalised(std::string text) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    const std::size_t first = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
    std::size_t kept = 0;
    for (std::size_t i = first; i < text.size(); ++i) {
        if (text[i] != '\r') {
            text[kept++] = text[i];
        } else if (text[i + 1] != '\n') {
            text[kept++] = '\n';
        }
    }
    text.resize(kept);
    return text;
}

}  // namespace

Source::Source(std::string name, std::string text, bool is_library)
    : name_(std::move(name)),
      text_(normalised(std::move(text))),
      line_starts_{0},
      is_library_(is_library) {
    for (auto at = text_.find('\n'); at != std::string::npos; at = text_.find('\n', at + 1)) {
        line_starts_.push_back(at + 1);
    }
}

Position Source::position(std::size_t offset) const {
    const auto next = std::upper_bound(line_starts_.begin(), line_starts_.end(), offset);
    const std::size_t start = *(next - 1);
    return {static_cast<std::size_t>(next - line_starts_.begin()),
            1 + count_characters(std::string_view(text_).substr(start, offset - start))};
}

std::string_view Source::line(std::size_t number) const {
    const auto rest = std::string_view(text_).substr(line_starts_.at(number - 1));
    return rest.substr(0, rest.find('\n'));
}

SourcePtr make_source(std::string name, std::string text, bool is_library) {
    return std::make_shared<const Source>(std::move(name), std::move(text), is_library);
}

std::string_view Span::text() const {
    return source ? std::string_view(source->text()).substr(begin, end - begin) : "";
}

std::size_t Span::line() const { return source ? source->position(begin).line : 0; }

std::size_t Span::column() const { return source ? source->position(begin).column : 0; }

std::string to_string(const Span& span) {
    if (!span) return {};
    const auto [line, column] = span.source->position(span.begin);
    return fmt::format("{}:{}:{}", span.source->name(), line, column);
}

}  // namespace gk::dsl
