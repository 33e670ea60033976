// Each file format, as bytes. Errors here say the place and the cause; the caller adds the path.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/io/io.hpp"

namespace gk::io {

/// The most bytes that a compressed file may unpack to.
inline constexpr std::uint64_t max_unpacked_bytes = std::uint64_t{16} << 30;

/// How much of a file is held at a time: enough to hide a system call, and within a core's cache.
inline constexpr std::size_t block_bytes = 256 << 10;

/// Bytes that are read in order.
struct Reader {
    static constexpr std::uint64_t unknown_size = UINT64_MAX;

    std::uint64_t size = 0;
    /// Returns how many it gave, which is fewer than `count` only at the end.
    std::function<std::size_t(void* to, std::size_t count)> read_some;
    std::function<void(std::uint64_t offset)> seek;

    /// Throws if there are fewer.
    void read(void* to, std::size_t count) const;
};

Reader memory_reader(std::string_view bytes);

/// For a `Writer`.
inline std::string_view as_text(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void read_npy(const Reader& reader, std::optional<ir::DType> wanted, const Allocator& allocate);
void write_npy(const ArrayView& array, const Writer& write);
/// How many `write_npy` writes.
std::uint64_t npy_bytes(const ArrayView& array);

Items read_npz(const std::string& path, const LoadOptions& options, const Allocator& allocate);
void write_npz(const std::string& path, std::span<const NamedArray> arrays);

Items read_safetensors(const Reader& reader, const LoadOptions& options,
                       const Destination& destination);
void write_safetensors(std::span<const NamedArray> arrays, const Writer& write);

std::vector<Item> read_columns(const Reader& reader, const LoadOptions& options,
                               const Destination& destination);
void read_table(const Reader& reader, const LoadOptions& options, const Allocator& allocate);
void write_table(std::span<const NamedArray> columns, char separator, const Writer& write);

void read_png(const Reader& reader, std::optional<ir::DType> wanted, const Allocator& allocate);
void write_png(const ArrayView& image, const Writer& write);

/// A file's text for a message: its start, with escapes for all that is not printable UTF-8.
std::string shown(std::string_view text, std::size_t most_bytes = 40);
std::string listed(std::span<const std::string> names);

/// The position of the archive's member that is asked for by name. Throws if there is none.
std::size_t find_member(std::span<const std::string> names, const Selector& member);
/// What an archive calls an array: as in NumPy, one without a name is "arr_0".
std::string member_name(const NamedArray& array);
/// Throws for a name that stands twice. `what` is as in "members".
void require_distinct(std::span<const std::string> names, std::string_view what);

}  // namespace gk::io
