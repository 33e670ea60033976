// A call's file is a line that names its format, a digest of the rest, and the encoded call. In
// format 1 it has no such line. The manifest names the latest format among the files.
#include "runtime/prebuilt/folder.hpp"

#include <fmt/ranges.h>
#include <xxhash.h>

#include <filesystem>
#include <stdexcept>

#include "runtime/io/io.hpp"

namespace gk::prebuilt {
namespace {

namespace fs = std::filesystem;
using executable::latest_format;
using executable::StoredCall;
using Kind = check::Description::Kind;

constexpr const char* manifest_name = "gk-build.txt";
constexpr std::size_t digest_digits = 32;
constexpr int oldest_architecture = 70;

std::string manifest(int format) { return fmt::format("gk build folder, format {}\n", format); }
std::string first_line(int format) {
    return format == 1 ? "" : fmt::format("gk call, format {}\n", format);
}

std::string digest(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

fs::path path_of(const std::string& folder, const std::string& key, int architecture) {
    return fs::path(folder) / fmt::format("{}.sm_{}.gkb", key, architecture);
}

int number_in_keys(ir::MathMode math) {
    switch (math) {
        case ir::MathMode::standard: return 0;
        case ir::MathMode::exact: return 1;
        case ir::MathMode::fast: return 2;
        case ir::MathMode::of_f16:
        case ir::MathMode::of_bf16: break;
    }
    throw std::logic_error("a math mode without a number");
}

int number_in_keys(Kind kind) {
    switch (kind) {
        case Kind::array: return 0;
        case Kind::host: return 1;
        case Kind::constant: return 2;
        case Kind::tuple: return 3;
        case Kind::string: return 4;
        case Kind::none: return 5;
        case Kind::dtype: return 6;
        case Kind::function: return 7;
    }
    throw std::logic_error("a kind of value without a number");
}

std::string in_keys(const check::Description& type) {
    const bool is_number = type.kind == Kind::host || type.kind == Kind::constant;
    std::string text =
        fmt::format("{} {} {} {} {}", number_in_keys(type.kind), name_of(type.dtype), type.rank,
                    is_number ? fmt::to_string(fmt::join(type.shape, ",")) : "", type.text);
    if (is_number && !type.untyped && type.dtype != ir::DType::boolean) text += " typed";
    for (const ir::Scalar& element : type.elements) text += fmt::format(" {}", element.bits);
    for (const std::string& name : type.names) text += fmt::format(" {}:{}", name.size(), name);
    for (const check::Description& item : type.items) text += fmt::format(" ({})", in_keys(item));
    return text;
}

void require_known_format(const std::string& folder) {
    const std::string found = io::read_file(fs::path(folder) / manifest_name);
    for (int format = 1; format <= latest_format; ++format) {
        if (found == manifest(format)) return;
    }
    throw io::Error(fmt::format("'{}' was built by a later gk: this one reads formats up to {}",
                                folder, latest_format));
}

StoredCall read_call(const fs::path& path) {
    const std::string bytes = io::read_file(path);
    int format = latest_format;
    while (!bytes.starts_with(first_line(format))) --format;
    const std::string_view rest = std::string_view(bytes).substr(first_line(format).size());
    const std::string_view encoded = rest.substr(std::min(digest_digits, rest.size()));
    if (!rest.starts_with(digest(encoded)))
        throw io::Error(fmt::format("'{}' is damaged; build it again", path.string()));
    try {
        return executable::decode(encoded, format);
    } catch (const executable::Unreadable& problem) {
        throw io::Error(
            fmt::format("cannot read '{}': {}; build it again", path.string(), problem.what()));
    }
}

}  // namespace

std::string call_key(const check::Module& module, const std::string& definition,
                     const Arguments& arguments, ir::MathMode math,
                     std::span<const ir::DType> outputs) {
    std::string text = fmt::format("math {}\n", number_in_keys(math));
    for (const dsl::SourcePtr& source : module.sources()) text += digest(source->text());
    for (const auto& [name, value] : arguments)
        text += fmt::format("\n{} {}", name, in_keys(value.description));
    for (const ir::DType type : outputs) text += fmt::format("\n-> {}", name_of(type));
    return fmt::format("{}-{}", definition, digest(text));
}

std::string copier_key(ir::DType type, int rank) {
    return fmt::format("copy-{}-{}", name_of(type), rank);
}

bool is_folder(const std::string& path) {
    std::error_code ignored;
    return !path.empty() && fs::exists(fs::path(path) / manifest_name, ignored);
}

std::optional<StoredCall> read(const std::string& folder, const std::string& key,
                               int architecture) {
    require_known_format(folder);
    for (int built = architecture; built >= oldest_architecture; --built) {
        const fs::path path = path_of(folder, key, built);
        if (!fs::exists(path)) continue;
        StoredCall call = read_call(path);
        // A CUBIN runs only within its generation. Later ones finish its PTX.
        if (built / 10 == architecture / 10) return call;
        for (std::vector<executable::StoredPlan>& plans : call.plans) {
            for (executable::StoredPlan& plan : plans) {
                for (executable::StoredKernel& kernel : plan.kernels) kernel.cubin.clear();
            }
        }
        return call;
    }
    return std::nullopt;
}

void write(const std::string& folder, const std::string& key, int architecture, StoredCall call) {
    if (is_folder(folder)) require_known_format(folder);
    if (std::error_code error; !fs::create_directories(folder, error) && error)
        throw io::Error(fmt::format("cannot make the folder '{}': {}", folder, error.message()));
    const std::string encoded = encode(std::move(call));
    io::write_file(fs::path(folder) / manifest_name, manifest(latest_format));
    io::write_file(path_of(folder, key, architecture),
                   first_line(latest_format) + digest(encoded) + encoded);
}

}  // namespace gk::prebuilt
