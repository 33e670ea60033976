#include "runtime/prebuilt/folder.hpp"

#include <fmt/ranges.h>
#include <xxhash.h>

#include <filesystem>

#include "runtime/io/io.hpp"

namespace gk::prebuilt {
namespace {

namespace fs = std::filesystem;

constexpr const char* manifest_name = "gk-build.txt";
constexpr std::size_t digest_digits = 32;
constexpr int oldest_architecture = 70;

std::string manifest() { return fmt::format("gk build folder, format {}\n", format_version); }

std::string digest(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

fs::path path_of(const std::string& folder, const std::string& key, int architecture) {
    return fs::path(folder) / fmt::format("{}.sm_{}.gkb", key, architecture);
}

}  // namespace

std::string call_key(const check::Module& module, const std::string& definition,
                     const Arguments& arguments, ir::MathMode math) {
    std::string text = fmt::format("math {}\n", static_cast<int>(math));
    for (const dsl::SourcePtr& source : module.sources()) text += digest(source->text());
    for (const auto& [name, value] : arguments) {
        const check::Description& type = value.description;
        text += fmt::format("\n{} {} {} {} {} {}", name, static_cast<int>(type.kind),
                            name_of(type.dtype), type.rank, fmt::join(type.shape, ","), type.text);
        const bool is_number = type.kind == check::Description::Kind::host ||
                               type.kind == check::Description::Kind::constant;
        if (is_number && !type.untyped && type.dtype != ir::DType::boolean) text += " typed";
        for (const ir::Scalar& element : type.elements) text += fmt::format(" {}", element.bits);
    }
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
    if (io::read_file(fs::path(folder) / manifest_name) != manifest())
        throw io::Error(fmt::format("'{}' was built by a later gk: this one reads format {}",
                                    folder, format_version));
    for (int built = architecture; built >= oldest_architecture; --built) {
        const fs::path path = path_of(folder, key, built);
        if (!fs::exists(path)) continue;
        const std::string bytes = io::read_file(path);
        const std::string_view payload =
            std::string_view(bytes).substr(std::min(digest_digits, bytes.size()));
        if (!bytes.starts_with(digest(payload)))
            throw io::Error(fmt::format("'{}' is damaged; build it again", path.string()));
        StoredCall call = decode(payload);
        // A CUBIN runs only within its generation. Later ones finish its PTX.
        for (std::vector<runtime::StoredPlan>& plans : call.plans) {
            for (runtime::StoredPlan& plan : plans) {
                for (cache::Module& module : plan.modules) {
                    if (built / 10 != architecture / 10) module.binary.clear();
                }
            }
        }
        return call;
    }
    return std::nullopt;
}

void write(const std::string& folder, const std::string& key, int architecture,
           const StoredCall& call) {
    if (std::error_code error; !fs::create_directories(folder, error) && error)
        throw io::Error(fmt::format("cannot make the folder '{}': {}", folder, error.message()));
    const std::string payload = encode(call);
    io::write_file(path_of(folder, key, architecture), digest(payload) + payload);
    io::write_file(fs::path(folder) / manifest_name, manifest());
}

}  // namespace gk::prebuilt
