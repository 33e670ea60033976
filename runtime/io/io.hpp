// Loading and saving arrays. The extension, in any letter case, chooses the format: .npy, .npz,
// .csv, .tsv, .txt or .png.
#pragma once

#include <cstdint>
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
