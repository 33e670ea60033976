// The indented body of a function.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace gk::codegen {

class Writer {
public:
    std::string directive;  ///< with its newline, before each line

    template <typename... Args>
    void line(fmt::format_string<const Args&...> format, const Args&... args) {
        append(format, fmt::make_format_args(args...));
    }

    /// A line that ends in "{", after which lines are indented.
    template <typename... Args>
    void open(fmt::format_string<Args...> format, Args&&... args) {
        open_block(fmt::format(format, std::forward<Args>(args)...));
    }
    /// "}" and then `suffix`.
    void close(std::string_view suffix = {});

    [[nodiscard]] const std::string& text() const { return text_; }

private:
    void append(fmt::string_view format, fmt::format_args args);
    void open_block(std::string_view head);

    std::string text_;
    std::size_t depth_ = 1;
};

}  // namespace gk::codegen
