// Writes tables so that they load back without options.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/ir/scalar.hpp"
#include "runtime/io/formats.hpp"
#include "runtime/io/table/cells.hpp"
#include "runtime/io/table/layout.hpp"

namespace gk::io {
namespace {

using ir::DType;

std::string text_cell(const std::string& text, bool is_quoted = false) {
    std::string cell;
    for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
    is_quoted = is_quoted || cell.find_first_of(",;|#\t\r\n \"") != std::string::npos;
    return is_quoted ? '"' + cell + '"' : cell;
}

/// Quotes make a header of names such as "nan".
std::string header_of(std::span<const NamedArray> columns, char separator) {
    const bool is_quoted = !std::ranges::all_of(columns, is_text, &NamedArray::name);
    std::string text;
    for (const NamedArray& column : columns)
        text += text_cell(is_missing(column.name) ? column.name : marked(column.name), is_quoted) +
                separator;
    text.back() = '\n';
    return text;
}

ir::Scalar element_of(const ArrayView& array, std::int64_t index) {
    return ir::Scalar::read(&array.bytes[index * size_of(array.dtype)], array.dtype);
}

/// The cell for each string of a column of text. Throws unless its codes are positions in those.
std::vector<std::string> text_cells(const NamedArray& column, std::int64_t rows,
                                    std::string_view missing) {
    const std::vector<std::string>& strings = *column.strings;
    if (!is_integer(column.array.dtype))
        throw Error(fmt::format("the codes of the column '{}' are not integers", column.name));
    bool has_text = false;
    for (std::int64_t row = 0; row < rows; ++row) {
        const ir::Scalar code = element_of(column.array, row);
        if (code.bits >= strings.size()) {
            throw Error(fmt::format("the column '{}' has the code {}, and only {} names",
                                    column.name, to_string(code), strings.size()));
        }
        has_text = has_text || is_text(trimmed(strings[code.bits]));
    }
    std::vector<std::string> cells;
    cells.reserve(strings.size());
    for (const std::string& text : strings) {
        cells.push_back(text.empty() && has_text ? std::string(missing)
                                                 : text_cell(marked(text, !has_text)));
    }
    return cells;
}

std::string cell_of(const ArrayView& array, std::int64_t index) {
    const ir::Scalar value = element_of(array, index);
    return to_string(array.dtype == DType::boolean ? value.cast(DType::u8)
                     : array.dtype == DType::bf16  ? value.cast(DType::f32)
                                                   : value);
}

/// Whether the first row is 0, 1, 2 or years, and so needs ".0" to show that it is no header.
bool looks_like_names(const ArrayView& array, std::int64_t width) {
    bool counts = true;
    bool are_years = true;
    for (std::int64_t i = 0; i < width && (counts || are_years); ++i) {
        const std::string cell = cell_of(array, i);
        counts = counts && cell == std::to_string(i);
        are_years = are_years && is_year(cell);
    }
    return counts || are_years;
}

/// Throws unless the arrays make a table.
std::int64_t count_rows(std::span<const NamedArray> columns) {
    const auto length = [](const ArrayView& array) {
        return array.shape.empty() ? 1 : array.shape[0];
    };
    const std::int64_t rows = length(columns[0].array);
    for (const auto& [name, array, strings, spells_bools] : columns) {
        if (name.empty() && (columns.size() > 1 || strings)) throw Error("a column has no name");
        if (array.shape.size() > (name.empty() ? 2 : 1))
            throw Error(name.empty() ? "a table has at most two axes"
                                     : fmt::format("the column '{}' is not a vector", name));
        if (length(array) != rows) {
            throw Error(fmt::format("the column '{}' has {} rows, and '{}' has {}", name,
                                    length(array), columns[0].name, rows));
        }
    }
    return rows;
}

/// For each column that is not written as numbers, the cell for each of its values.
std::vector<std::vector<std::string>> words_of(std::span<const NamedArray> columns,
                                               std::int64_t rows, char separator) {
    // An empty cell is lost between spaces, and so is a row of nothing else.
    const bool needs_word =
        separator == ' ' ||
        std::ranges::all_of(columns, [](const auto& column) { return column.strings.has_value(); });
    std::vector<std::vector<std::string>> words(columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
        if (columns[i].strings) {
            words[i] = text_cells(columns[i], rows, needs_word ? "NA" : "");
        } else if (columns[i].spells_bools && columns[i].array.dtype == DType::boolean) {
            words[i] = {"false", "true"};
        }
    }
    return words;
}

}  // namespace

void write_table(std::span<const NamedArray> columns, char separator, const Writer& write) {
    const std::int64_t rows = count_rows(columns);
    if (std::ranges::any_of(
            columns, [](const NamedArray& column) { return is_complex(column.array.dtype); }))
        throw Error(
            "a table holds real numbers; save real(z) and imag(z) as columns, or a .npy file");
    const ArrayView& first = columns[0].array;
    const bool is_named = !columns[0].name.empty();
    const std::int64_t per_row = first.shape.size() == 2 ? first.shape[1] : 1;
    if (first.bytes.empty() && !is_named) {
        write(fmt::format("{}{} by {}\n", empty_table_note, rows, per_row));
        return;
    }
    std::string text = is_named ? header_of(columns, separator) : "";
    const bool marks_first_row = !is_named && rows > 0 && looks_like_names(first, per_row);
    const std::vector<std::vector<std::string>> words = words_of(columns, rows, separator);
    for (std::int64_t row = 0; row < rows; ++row) {
        for (const NamedArray& column : columns) {
            const std::vector<std::string>& own = words[&column - columns.data()];
            for (std::int64_t i = row * per_row; i < (row + 1) * per_row; ++i) {
                if (text.size() >= block_bytes) {
                    write(text);
                    text.clear();
                }
                text +=
                    own.empty() ? cell_of(column.array, i) : own[element_of(column.array, i).bits];
                if (row == 0 && marks_first_row) text += ".0";
                text += separator;
            }
        }
        text.back() = '\n';
    }
    write(text);
}

}  // namespace gk::io
