#include "runtime/session/format.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gk::runtime {
namespace {

/// An array of more elements than this shows only the first and last few along each axis.
constexpr std::int64_t max_shown = 1000;
constexpr std::int64_t edge = 3;

class ArrayFormatter {
public:
    ArrayFormatter(Executor& executor, const Value& value)
        : executor_(executor),
          value_(value),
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
        const std::string separator =
            below == 0 ? ", "
                       : "," + std::string(std::min<std::size_t>(below, 2), '\n') +
                             std::string(axis + 1, ' ');
        return fmt::format("[{}]", fmt::join(items, separator));
    }

    Executor& executor_;
    const Value& value_;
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

/// Where a record holds a matrix, each item has lines of its own, so that the rows line up.
std::string format_record(std::vector<std::string> items, const std::vector<std::string>& names) {
    const auto has_lines = [](const std::string& text) {
        return text.find('\n') != std::string::npos;
    };
    if (std::ranges::none_of(items, has_lines)) return check::spell_tuple(items, names);
    std::string text = "(\n";
    for (std::size_t i = 0; i < items.size(); ++i) {
        const bool is_matrix = has_lines(items[i]) && items[i].starts_with('[');
        text += indented(fmt::format("{}={}", check::spell_name(names[i]),
                                     is_matrix ? '\n' + indented(items[i]) : items[i])) +
                ",\n";
    }
    return text + ')';
}

std::string format_tuple(Executor& executor, const Value& value) {
    std::vector<std::string> items;
    if (const check::SharedStrings& strings = value.description.strings) {
        items = *strings;
        if (std::ssize(items) > max_shown) {
            items.erase(items.begin() + edge + 1, items.end() - edge);
            items[edge] = "...";
        }
    } else {
        for (const Value& item : value.items()) items.push_back(format_value(executor, item));
    }
    return value.is_record() ? format_record(std::move(items), value.description.names)
                             : check::spell_tuple(items, {});
}

}  // namespace

std::string format_value(Executor& executor, const Value& value) {
    using enum check::Description::Kind;
    const check::Description& description = value.description;
    switch (description.kind) {
        case none: return "None";
        case string:
        case function: return description.text;
        case dtype: return std::string(name_of(description.dtype));
        case tuple: return format_tuple(executor, value);
        default: return ArrayFormatter(executor, value).text();
    }
}

}  // namespace gk::runtime
