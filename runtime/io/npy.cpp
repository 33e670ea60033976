#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "runtime/io/elements.hpp"
#include "runtime/io/formats.hpp"

namespace gk::io {
namespace {

using ir::DType;

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t max_header_bytes = 1 << 20;

std::string type_code(DType type) {
    return fmt::format("{}{}",
                       type == DType::boolean ? 'b'
                       : is_complex(type)     ? 'c'
                       : is_float(type)       ? 'f'
                       : is_signed(type)      ? 'i'
                                              : 'u',
                       size_of(type));
}

/// NumPy lacks the halves other than f16, and f32 holds them all.
DType saved_type(DType type) { return type == DType::f16 ? type : working_type(type); }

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
        if (const auto type = static_cast<DType>(i);
            saved_type(type) == type && type_code(type) == code)
            return type;
    }
    switch (code.empty() ? '?' : code[0]) {
        case 'O': throw Error("it holds pickled Python objects, not numbers");
        case 'S':
        case 'U': throw Error("it holds strings, not numbers");
        case 'M':
        case 'm': throw Error("it holds dates or durations; save them as int64");
        default: throw Error(fmt::format("gk has no element type for NumPy's '{}'", shown(code)));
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

/// Reads elements into the host's byte order, with each `bool` 0 or 1.
void read_elements(const Reader& reader, DType type, bool is_big_endian, std::span<std::byte> to) {
    reader.read(to.data(), to.size());
    const int width = size_of(part_type(type));
    for (auto at = to.begin(); is_big_endian && at != to.end(); at += width)
        std::reverse(at, at + width);
    if (type == DType::boolean) {
        for (std::byte& flag : to) flag = std::min(flag, std::byte{1});
    }
}

/// Where the element that Fortran's order puts at `position` lies in row-major order.
std::int64_t row_major_place(std::int64_t position, std::span<const std::int64_t> shape) {
    std::int64_t place = 0;
    for (const std::int64_t size : shape) {
        place = place * size + position % size;
        position /= size;
    }
    return place;
}

std::string header_of(const ArrayView& array) {
    const DType type = saved_type(array.dtype);
    const std::vector<std::int64_t>& shape = array.shape;
    constexpr std::size_t prefix_bytes = 10;
    constexpr std::size_t alignment = 64;
    std::string fields =
        fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                    size_of(type) == 1 ? '|' : '<', type_code(type), fmt::join(shape, ", "),
                    shape.size() == 1 ? "," : "");
    fields.append(alignment - 1 - (prefix_bytes + fields.size()) % alignment, ' ') += '\n';
    return std::string(magic) + '\1' + '\0' + static_cast<char>(fields.size() % 256) +
           static_cast<char>(fields.size() / 256) + fields;
}

/// The halves, as f32. A bf16 is the upper half of one.
std::string widened(std::string_view halves, DType type) {
    const std::size_t width = size_of(type);
    std::string wide(halves.size() / width * sizeof(float), '\0');
    for (std::size_t i = 0; i < halves.size() / width; ++i) {
        const ir::Scalar half = ir::Scalar::read(&halves[i * width], type);
        const std::uint64_t bits =
            type == DType::bf16 ? half.bits << 16 : half.cast(DType::f32).bits;
        std::memcpy(&wide[i * sizeof(float)], &bits, sizeof(float));
    }
    return wide;
}

}  // namespace

void read_npy(const Reader& reader, std::optional<DType> wanted, const Allocator& allocate) {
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
    const DType type = parse_type(field(header, "descr"), is_big_endian);
    const std::vector<std::int64_t> shape = parse_shape(field(header, "shape"));
    const bool is_fortran = field(header, "fortran_order").starts_with("True") && shape.size() > 1;
    const std::int64_t width = size_of(type);
    auto bytes = static_cast<double>(width);
    double reach = 1;
    for (const std::int64_t size : shape) {
        bytes *= static_cast<double>(size);
        reach *= static_cast<double>(std::max<std::int64_t>(size, 1));
    }
    if (bytes > static_cast<double>(reader.size - data_start)) {
        throw Error(fmt::format(
            "it is truncated: the shape [{}] needs {:.0f} bytes, and {} follow the header",
            fmt::join(shape, ", "), bytes, reader.size - data_start));
    }
    if (reach > 0x1p48) throw Error("its shape has more than 2^48 elements");

    const std::int64_t count = static_cast<std::int64_t>(bytes) / width;
    const ArrayFiller array(type, wanted, shape, allocate);
    if (!is_fortran && !array.converts()) {
        read_elements(reader, type, is_big_endian, {array.data(), std::size_t(count * width)});
        return;
    }
    std::vector<std::byte> block;
    for (std::int64_t done = 0; done < count;) {
        block.resize(std::min<std::size_t>(block_bytes, (count - done) * width));
        read_elements(reader, type, is_big_endian, block);
        if (!is_fortran) {
            array.put(block, done, 1);
            done += std::ssize(block) / width;
            continue;
        }
        // Each run goes down the first axis.
        for (std::span<const std::byte> rest = block; !rest.empty();) {
            const std::int64_t run = std::min(shape[0] - done % shape[0], std::ssize(rest) / width);
            array.put(rest.first(run * width), row_major_place(done, shape), count / shape[0]);
            rest = rest.subspan(run * width);
            done += run;
        }
    }
}

std::uint64_t npy_bytes(const ArrayView& array) {
    return header_of(array).size() +
           array.bytes.size() / size_of(array.dtype) * size_of(saved_type(array.dtype));
}

void write_npy(const ArrayView& array, const Writer& write) {
    const bool is_widened = saved_type(array.dtype) != array.dtype;
    write(header_of(array));
    for (std::size_t at = 0; at < array.bytes.size(); at += block_bytes) {
        const std::string_view block(reinterpret_cast<const char*>(&array.bytes[at]),
                                     std::min(block_bytes, array.bytes.size() - at));
        if (is_widened) {
            write(widened(block, array.dtype));
        } else {
            write(block);
        }
    }
}

}  // namespace gk::io
