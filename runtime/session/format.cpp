#include "runtime/session/format.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gk::runtime {
namespace {

/// An array of more elements than this shows only the first and last few along each axis.
constexpr std::int64_t max_shown = 1000;
constexpr std::int64_t edge = 3;
constexpr std::size_t indent = 4;

std::size_t longest_line(std::string_view text) {
    std::size_t longest = 0;
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
        end = std::min(text.find('\n', start), text.size());
        longest = std::max(longest, end - start);
    }
    return longest;
}

class ArrayFormatter {
public:
    ArrayFormatter(Executor& executor, const Value& value, std::size_t width)
        : executor_(executor),
          value_(value),
          width_(width),
          shape_(value.shape()),
          shortened_(value.size() > max_shown) {}

    std::string text() {
        if (value_.size() == 0) return "[]";
        if (shortened_) {
            collect(0, 0);
        } else {
            add_cells(0, value_.size());
        }
        if (shape_.size() > 1) {
            widths_.resize(is_cut(shape_.size() - 1) ? 2 * edge : shape_.back());
            for (std::size_t i = 0; i < cells_.size(); ++i)
                widths_[i % widths_.size()] =
                    std::max(widths_[i % widths_.size()], cells_[i].size());
        }
        std::string text = nested(0);
        if (shape_.empty() || longest_line(text) <= width_) return text;
        // With one width for all, the lines of a row stand under each other too.
        widths_ = {std::ranges::max(cells_, {}, &std::string::size).size()};
        const std::size_t brackets = 2 * shape_.size();
        cells_in_line_ =
            std::max<std::size_t>((width_ - std::min(width_, brackets) + 1) /
                                      (std::max<std::size_t>(widths_[0], shortened_ ? 3 : 0) + 2),
                                  1);
        next_ = 0;
        return nested(0);
    }

private:
    [[nodiscard]] bool is_cut(std::size_t axis) const {
        return shortened_ && shape_[axis] > 2 * edge;
    }

    void add_cells(std::int64_t first, std::int64_t count) {
        const std::vector<ir::Scalar> parts = value_.elements(executor_, first, count);
        for (std::int64_t i = 0; i < count; ++i) {
            cells_.push_back(is_complex(value_.description.dtype)
                                 ? to_string(parts[2 * i], parts[2 * i + 1])
                                 : to_string(parts[i]));
        }
    }

    void collect(std::size_t axis, std::int64_t position) {
        if (axis == shape_.size()) {
            add_cells(position, 1);
            return;
        }
        for (std::int64_t i = 0; i < shape_[axis]; ++i) {
            if (is_cut(axis) && i == edge) i = shape_[axis] - edge;
            collect(axis + 1, position * shape_[axis] + i);
        }
    }

    std::string nested(std::size_t axis) {
        if (axis == shape_.size()) {
            const std::size_t cell = next_++;
            return fmt::format("{:>{}}", cells_[cell],
                               widths_.empty() ? 0 : widths_[cell % widths_.size()]);
        }
        std::vector<std::string> items;
        for (std::int64_t i = 0; i < (is_cut(axis) ? 2 * edge : shape_[axis]); ++i) {
            if (is_cut(axis) && i == edge) items.emplace_back("...");
            items.push_back(nested(axis + 1));
        }
        const std::size_t below = shape_.size() - axis - 1;
        const std::string new_line =
            "," + std::string(below < 2 ? 1 : 2, '\n') + std::string(axis + 1, ' ');
        std::string text = "[" + items[0];
        for (std::size_t i = 1; i < items.size(); ++i)
            text += (below == 0 && i % cells_in_line_ != 0 ? ", " : new_line) + items[i];
        return text + ']';
    }

    Executor& executor_;
    const Value& value_;
    std::size_t width_;
    std::size_t cells_in_line_ = SIZE_MAX;
    std::vector<std::int64_t> shape_;
    bool shortened_;
    std::vector<std::string> cells_;
    std::vector<std::size_t> widths_;  ///< of the columns
    std::size_t next_ = 0;
};

std::string indented(const std::string& text) {
    std::string result = "    ";
    for (const char c : text) result += c == '\n' ? "\n    " : std::string(1, c);
    return result;
}

bool has_lines(const std::string& text) { return text.find('\n') != std::string::npos; }

/// Each item has lines of its own, so that the rows of a matrix line up.
std::string format_by_lines(std::vector<std::string> items, const std::vector<std::string>& names,
                            std::size_t width) {
    std::string text = "(\n";
    for (std::size_t i = 0; i < items.size(); ++i) {
        const std::string name = names.empty() ? "" : check::spell_name(names[i]) + '=';
        const bool stands_below =
            !name.empty() && items[i].starts_with('[') &&
            (has_lines(items[i]) || indent + name.size() + items[i].size() >= width);
        text += indented(name + (stands_below ? '\n' + indented(items[i]) : items[i])) + ",\n";
    }
    return text + ')';
}

std::string format_tuple(Executor& executor, const Value& value, std::size_t width) {
    std::vector<std::string> items;
    if (const check::SharedStrings& strings = value.description.strings) {
        items = *strings;
        if (std::ssize(items) > max_shown) {
            items.erase(items.begin() + edge + 1, items.end() - edge);
            items[edge] = "...";
        }
        return check::spell_tuple(items, {});
    }
    const bool has_limit = width != SIZE_MAX;
    const std::size_t item_width = has_limit ? width - std::min(width, 2 * indent + 1) : width;
    for (const Value& item : value.items())
        items.push_back(format_value(executor, item, item_width));
    const std::string in_line = check::spell_tuple(items, value.description.names);
    // Output that is not for a terminal keeps a plain tuple's items side by side.
    const bool breaks =
        in_line.size() > width || (has_lines(in_line) && (value.is_record() || has_limit));
    return breaks ? format_by_lines(std::move(items), value.description.names, width) : in_line;
}

}  // namespace

std::string format_value(Executor& executor, const Value& value, std::size_t width) {
    using enum check::Description::Kind;
    const check::Description& description = value.description;
    switch (description.kind) {
        case none: return "None";
        case string:
        case function: return description.text;
        case dtype: return std::string(name_of(description.dtype));
        case tuple: return format_tuple(executor, value, width);
        default: return ArrayFormatter(executor, value, width).text();
    }
}

}  // namespace gk::runtime
