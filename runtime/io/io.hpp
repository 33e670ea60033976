// Loading and saving arrays. The extension, in any letter case, chooses the format: .npy, .npz,
// .safetensors, .csv, .tsv, .txt or .png. Files pass through in blocks, so only the arrays take
// much memory.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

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
    /// A table becomes a record of its columns, each with a type of its own.
    bool by_columns = false;
};

/// Takes bytes in order.
using Writer = std::function<void(std::string_view bytes)>;

/// Gives the memory for an array, and should leave its pages untouched.
using Allocator = std::function<std::byte*(ir::DType, std::span<const std::int64_t> shape)>;

/// An allocator that gives `array` its type, its shape and its bytes.
Allocator into(HostArray& array);

/// Where a load puts its arrays. It makes one of these calls for each, and has filled one array
/// before it asks for the next.
struct Destination {
    Allocator allocate;
    /// For an array whose elements come in order, and so need never be whole on the host.
    std::function<Writer(ir::DType, std::span<const std::int64_t> shape)> stream;
};

/// Puts all into the allocator's memory.
Destination on_host(const Allocator& allocate);

/// What goes with one array of a record.
struct Item {
    std::string name;
    /// Of a column of text: its strings, sorted. The array holds positions in them.
    std::optional<std::vector<std::string>> strings;
};

/// An item for each array of a record, with distinct names. Nothing where a load gives one array.
using Items = std::optional<std::vector<Item>>;

Items load(const std::string& path, const LoadOptions& options, const Destination& destination);
/// Of one array.
HostArray load(const std::string& path, const Selector& part = {});

/// Writes one array without a name, or any number with names. The file is replaced in one step, so
/// that a failure or an interruption leaves the old one whole. Only .safetensors keeps `bf16` and
/// the 8-bit floats; elsewhere it is written as `f32`.
void save(const std::string& path, std::span<const NamedArray> arrays);

/// The bytes of a file, or at least its first `most_bytes`. An error gives the cause alone.
std::string read_file(const std::string& path, std::size_t most_bytes = SIZE_MAX);

/// Replaces the file in one step, as `save` does.
void write_file(const std::string& path, std::string_view bytes);

/// Whether `path` has one of the extensions above.
bool has_known_extension(std::string_view path);

}  // namespace gk::io
