// Each file format, as bytes. Errors here say the place and the cause; the caller adds the path.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/io/io.hpp"

namespace gk::io {

/// The most bytes that a compressed file, or a table's numbers, may unpack to.
inline constexpr std::uint64_t max_unpacked_bytes = std::uint64_t{16} << 30;

/// Bytes that are read in order, and whose number is known ahead.
struct Reader {
    std::uint64_t size = 0;
    std::function<void(void* to, std::size_t count)> read;
};

Reader memory_reader(std::string_view bytes);

HostArray read_npy(const Reader& reader);
/// All that precedes the elements.
std::string npy_header(const HostArray& array);

HostArray read_npz(const std::string& path, const Selector& member);
void write_npz(const std::string& path, std::span<const NamedArray> arrays);

HostArray read_table(std::string text, const Selector& column);
std::string table_text(std::span<const NamedArray> columns, char separator);

HostArray read_png(std::string_view bytes);
std::string png_bytes(const HostArray& image);

}  // namespace gk::io
