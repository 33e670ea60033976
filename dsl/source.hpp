// The text of a script, and places in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gk::dsl {

/// Both count from 1, and columns count characters, not bytes.
struct Position {
    std::size_t line = 1;
    std::size_t column = 1;
};

class Source {
public:
    /// Drops a UTF-8 byte-order mark and turns CRLF and CR into LF. `parse` checks the encoding.
    Source(std::string name, std::string text, bool is_library = false);

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const std::string& text() const { return text_; }
    /// Part of the standard library: errors in it are shown at the user's call.
    [[nodiscard]] bool is_library() const { return is_library_; }

    [[nodiscard]] Position position(std::size_t offset) const;
    /// The line with this number, without its newline.
    [[nodiscard]] std::string_view line(std::size_t number) const;

private:
    std::string name_;
    std::string text_;
    std::vector<std::size_t> line_starts_;
    bool is_library_;
};

using SourcePtr = std::shared_ptr<const Source>;

SourcePtr make_source(std::string name, std::string text, bool is_library = false);

/// A range of bytes that keeps its source alive. A default span is nowhere, and converts to false.
struct Span {
    SourcePtr source;
    std::uint32_t begin = 0;
    std::uint32_t end = 0;

    explicit operator bool() const { return source != nullptr; }
    bool operator==(const Span&) const = default;

    [[nodiscard]] bool in_library() const { return source && source->is_library(); }
    /// Empty for a span that is nowhere.
    [[nodiscard]] std::string_view text() const;
    /// Where it begins; 0 for a span that is nowhere.
    [[nodiscard]] std::size_t line() const;
    [[nodiscard]] std::size_t column() const;
    /// From this span's beginning to the end of `last`, which lies in the same source.
    [[nodiscard]] Span to(const Span& last) const { return {source, begin, last.end}; }
};

/// "FILE:LINE:COL"
std::string to_string(const Span& span);

}  // namespace gk::dsl
