#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "runtime/io/formats.hpp"

namespace gk::io {
namespace {

using ir::DType;

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t max_header_bytes = 1 << 20;

std::string type_code(DType type) {
    return fmt::format("{}{}",
                       type == DType::boolean ? 'b'
                       : is_float(type)       ? 'f'
                       : is_signed(type)      ? 'i'
                                              : 'u',
                       size_of(type));
}

std::string_view skip_spaces(std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

/// The header is a Python dict. This gives the text from a key's value on.
std::string_view field(std::string_view header, std::string_view key) {
    std::size_t at = header.find(fmt::format("'{}'", key));
    if (at == std::string_view::npos) at = header.find(fmt::format("\"{}\"", key));
    if (at != std::string_view::npos) at = header.find(':', at);
    if (at == std::string_view::npos) throw Error(fmt::format("its header has no '{}'", key));
    return skip_spaces(header.substr(at + 1));
}

DType parse_type(std::string_view text, bool& is_big_endian) {
    if (text.starts_with('['))
        throw Error("it holds records; save each field as an array of its own");
    std::string_view code = text.empty() ? text : text.substr(1, text.find(text[0], 1) - 1);
    is_big_endian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    for (int i = 0; i < ir::dtype_count; ++i) {
        if (const auto type = static_cast<DType>(i); type != DType::bf16 && type_code(type) == code)
            return type;
    }
    switch (code.empty() ? '?' : code[0]) {
        case 'O': throw Error("it holds pickled Python objects, not numbers");
        case 'S':
        case 'U': throw Error("it holds strings, not numbers");
        case 'c': throw Error("it holds complex numbers; save the real and imaginary parts apart");
        case 'M':
        case 'm': throw Error("it holds dates or durations; save them as int64");
        default: throw Error(fmt::format("gk has no element type for NumPy's '{:.20}'", code));
    }
}

std::vector<std::int64_t> parse_shape(std::string_view text) {
    std::vector<std::int64_t> shape;
    if (!text.starts_with('(')) throw Error("the shape in its header is damaged");
    for (text = skip_spaces(text.substr(1)); !text.starts_with(')');) {
        const auto [end, error] =
            std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
        if (error != std::errc{} || shape.back() < 0)
            throw Error("the shape in its header is damaged");
        text.remove_prefix(end - text.data());
        // Python 2 wrote long integers with an L.
        text.remove_prefix(std::min(text.find_first_not_of("L, "), text.size()));
    }
    if (shape.size() > ir::max_rank)
        throw Error(
            fmt::format("it has {} axes, and an array has at most {}", shape.size(), ir::max_rank));
    return shape;
}

void to_row_major(HostArray& array) {
    const std::size_t width = size_of(array.dtype);
    std::vector<std::byte> ordered(array.bytes.size());
    std::vector<std::int64_t> index(array.shape.size());
    for (std::size_t from = 0; from < ordered.size(); from += width) {
        std::int64_t place = 0;
        for (std::size_t axis = 0; axis < index.size(); ++axis)
            place = place * array.shape[axis] + index[axis];
        std::memcpy(&ordered[place * width], &array.bytes[from], width);
        for (std::size_t axis = 0; axis < index.size() && ++index[axis] == array.shape[axis];
             ++axis)
            index[axis] = 0;
    }
    array.bytes = std::move(ordered);
}

}  // namespace

HostArray read_npy(const Reader& reader) {
    std::string start(magic.size() + 2, '\0');
    if (reader.size >= start.size()) reader.read(start.data(), start.size());
    if (!start.starts_with(magic))
        throw Error(reader.size == 0 ? "the file is empty"
                                     : "it does not start as a .npy file does");
    const int version = static_cast<unsigned char>(start[magic.size()]);
    if (version < 1 || version > 3)
        throw Error(fmt::format("its header has version {}, and gk reads 1 to 3", version));
    const std::size_t length_bytes = version == 1 ? 2 : 4;
    std::uint32_t length = 0;
    reader.read(&length, length_bytes);
    const std::uint64_t data_start = start.size() + length_bytes + length;
    if (length > max_header_bytes || data_start > reader.size)
        throw Error("the file ends within its header");
    std::string header(length, '\0');
    reader.read(header.data(), length);

    bool is_big_endian = false;
    HostArray array{parse_type(field(header, "descr"), is_big_endian),
                    parse_shape(field(header, "shape"))};
    const bool is_fortran = field(header, "fortran_order").starts_with("True");
    const std::size_t width = size_of(array.dtype);
    auto bytes = static_cast<double>(width);
    double reach = 1;
    for (const std::int64_t size : array.shape) {
        bytes *= static_cast<double>(size);
        reach *= static_cast<double>(std::max<std::int64_t>(size, 1));
    }
    if (bytes > static_cast<double>(reader.size - data_start)) {
        throw Error(fmt::format(
            "it is truncated: the shape [{}] needs {:.0f} bytes, and {} follow the header",
            fmt::join(array.shape, ", "), bytes, reader.size - data_start));
    }
    if (reach > 0x1p48) throw Error("its shape has more than 2^48 elements");
    array.bytes.resize(static_cast<std::size_t>(bytes));
    reader.read(array.bytes.data(), array.bytes.size());

    for (auto at = array.bytes.begin(); is_big_endian && at != array.bytes.end(); at += width)
        std::reverse(at, at + width);
    if (array.dtype == DType::boolean) {
        for (std::byte& flag : array.bytes) flag = std::min(flag, std::byte{1});
    }
    if (is_fortran) to_row_major(array);
    return array;
}

std::string npy_header(const HostArray& array) {
    constexpr std::size_t prefix_bytes = 10;
    constexpr std::size_t alignment = 64;
    std::string fields =
        fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                    size_of(array.dtype) == 1 ? '|' : '<', type_code(array.dtype),
                    fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
    fields.append(alignment - 1 - (prefix_bytes + fields.size()) % alignment, ' ') += '\n';
    return std::string(magic) + '\1' + '\0' + static_cast<char>(fields.size() % 256) +
           static_cast<char>(fields.size() / 256) + fields;
}

}  // namespace gk::io
