// Loading and saving arrays. The extension, in any letter case, chooses the format: .npy, .npz,
// .csv, .tsv, .txt or .png. Files pass through in blocks, so only the arrays take much memory.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>

#include "runtime/io/host_array.hpp"

namespace gk::io {

/// Any failure to load or save. The message names the file, the place in it and the cause.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The whole file, or an archive's member or a table's column, by name or by number from 0.
using Selector = std::variant<std::monostate, std::string, std::int64_t>;

/// What becomes of an empty row between two rows of a table.
enum class EmptyRows : std::uint8_t { refuse, nan, skip };

struct LoadOptions {
    Selector part;
    /// A float type rounds the numbers. Any other change of a value is an error.
    std::optional<ir::DType> dtype;
    /// Whether a table's first row names its columns.
    std::optional<bool> header;
    EmptyRows empty_rows = EmptyRows::refuse;
};

/// Gives the memory that a load fills. It is called once, and should leave the pages untouched.
using Allocator = std::function<std::byte*(ir::DType, std::span<const std::int64_t> shape)>;

/// An allocator that gives `array` its type, its shape and its bytes.
Allocator into(HostArray& array);

void load(const std::string& path, const LoadOptions& options, const Allocator& allocate);
HostArray load(const std::string& path, const Selector& part = {});

/// Writes one array without a name, or any number with names. The file is replaced in one step, so
/// that a failure or an interruption leaves the old one whole. `bf16` is written as `f32`.
void save(const std::string& path, std::span<const NamedArray> arrays);

/// The bytes of a file, or at least its first `most_bytes`. An error gives the cause alone.
std::string read_file(const std::string& path, std::size_t most_bytes = SIZE_MAX);

/// Replaces the file in one step, as `save` does.
void write_file(const std::string& path, std::string_view bytes);

/// Whether `path` has one of the extensions above.
bool has_known_extension(std::string_view path);

}  // namespace gk::io
