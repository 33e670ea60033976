#include "runtime/io/io.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <random>

#include "compiler/ir/scalar.hpp"
#include "runtime/io/formats.hpp"

namespace gk::io {
namespace {

namespace fs = std::filesystem;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

std::string extension_of(std::string_view path) {
    std::string extension = fs::path(path).extension();
    for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return extension;
}

void require_known_extension(const std::string& path) {
    if (!has_known_extension(path))
        throw Error("the extension must be .npy, .npz, .csv, .tsv, .txt or .png");
}

File open(const fs::path& path, const char* mode) {
    File file(std::fopen(path.c_str(), mode), std::fclose);
    if (!file) throw Error(std::strerror(errno));
    return file;
}

HostArray load_by_extension(const std::string& path, const Selector& part) {
    require_known_extension(path);
    const std::string extension = extension_of(path);
    if (extension != ".npy" && extension != ".npz" && extension != ".png")
        return read_table(read_file(path), part);
    const File file = open(path, "rbe");
    if (extension == ".npz") return read_npz(path, part);
    if (part.index() != 0) throw Error("this format holds one array, which has no name or number");
    if (extension == ".png") return read_png(read_file(path));
    return read_npy({fs::file_size(path), [&](void* to, std::size_t count) {
                         if (count > 0 && std::fread(to, count, 1, file.get()) != 1)
                             throw Error("the file ends early");
                     }});
}

/// A new file beside the target, which takes its place on `commit` and is otherwise removed.
class Replacement {
public:
    explicit Replacement(const std::string& path)
        : target_(fs::weakly_canonical(path)),
          partial_(target_.parent_path() /
                   fmt::format(".gk-{:08x}.partial", std::random_device()())) {
        if (fs::exists(target_) && !fs::is_regular_file(target_))
            throw Error("it is not a plain file");
        if (fs::exists(target_) && access(target_.c_str(), W_OK) != 0)
            throw Error(std::strerror(errno));
        open(partial_, "wbxe");
    }
    ~Replacement() { unlink(partial_.c_str()); }
    Replacement(const Replacement&) = delete;
    Replacement& operator=(const Replacement&) = delete;

    [[nodiscard]] const fs::path& path() const { return partial_; }

    void write(std::string_view head, std::span<const std::byte> rest = {}) const {
        const File file = open(partial_, "wbe");
        if (std::fwrite(head.data(), 1, head.size(), file.get()) != head.size() ||
            (!rest.empty() && std::fwrite(rest.data(), rest.size(), 1, file.get()) != 1) ||
            std::fflush(file.get()) != 0) {
            throw Error(std::strerror(errno));
        }
    }

    void commit() const {
        if (fsync(fileno(open(partial_, "rbe").get())) != 0) throw Error(std::strerror(errno));
        if (fs::exists(target_)) fs::permissions(partial_, fs::status(target_).permissions());
        fs::rename(partial_, target_);
    }

private:
    fs::path target_;
    fs::path partial_;
};

NamedArray without_bf16(const NamedArray& named) {
    if (named.array.dtype != ir::DType::bf16) return named;
    NamedArray wide{
        named.name,
        {ir::DType::f32, named.array.shape, std::vector<std::byte>(2 * named.array.bytes.size())}};
    for (std::size_t i = 0; i < named.array.bytes.size(); i += 2)
        std::memcpy(&wide.array.bytes[2 * i + 2], &named.array.bytes[i], 2);
    return wide;
}

void save_by_extension(const std::string& path, std::span<const NamedArray> arrays) {
    require_known_extension(path);
    std::vector<NamedArray> widened;
    if (std::ranges::any_of(
            arrays, [](const NamedArray& named) { return named.array.dtype == ir::DType::bf16; })) {
        std::ranges::transform(arrays, std::back_inserter(widened), without_bf16);
        arrays = widened;
    }
    const std::string extension = extension_of(path);
    if ((extension == ".npy" || extension == ".png") &&
        (arrays.size() != 1 || !arrays[0].name.empty())) {
        throw Error("this format holds one array, without a name; save several to .npz or .csv");
    }
    const Replacement file(path);
    if (extension == ".npy") {
        file.write(npy_header(arrays[0].array), arrays[0].array.bytes);
    } else if (extension == ".npz") {
        write_npz(file.path(), arrays);
    } else if (extension == ".png") {
        file.write(png_bytes(arrays[0].array));
    } else {
        file.write(table_text(arrays, extension == ".csv"   ? ','
                                      : extension == ".tsv" ? '\t'
                                                            : ' '));
    }
    file.commit();
}

template <typename Action>
auto naming_the_file(std::string_view verb, const std::string& path, Action action) {
    const auto failure = [&](std::string_view cause) {
        return Error(fmt::format("cannot {} '{}': {}", verb, path, cause));
    };
    try {
        return action();
    } catch (const Error& error) {
        throw failure(error.what());
    } catch (const fs::filesystem_error& error) {
        throw failure(error.code().message());
    } catch (const std::bad_alloc&) {
        throw failure("it does not fit in the host's memory");
    }
}

}  // namespace

std::string read_file(const std::string& path, std::size_t most_bytes) {
    const File file = open(path, "rbe");
    std::string bytes;
    constexpr std::size_t chunk = 1 << 20;
    while (bytes.size() < most_bytes && std::feof(file.get()) == 0) {
        const std::size_t filled = bytes.size();
        bytes.resize(filled + chunk);
        bytes.resize(filled + std::fread(&bytes[filled], 1, chunk, file.get()));
        if (std::ferror(file.get()) != 0) throw Error(std::strerror(errno));
    }
    return bytes;
}

Reader memory_reader(std::string_view bytes) {
    return {bytes.size(), [bytes](void* to, std::size_t count) mutable {
                if (count > bytes.size()) throw Error("the file ends early");
                bytes.remove_prefix(bytes.copy(static_cast<char*>(to), count));
            }};
}

bool has_known_extension(std::string_view path) {
    constexpr std::array known{".npy", ".npz", ".csv", ".tsv", ".txt", ".png"};
    return std::ranges::find(known, extension_of(path)) != known.end();
}

HostArray load(const std::string& path, const Selector& part) {
    return naming_the_file("load", path, [&] { return load_by_extension(path, part); });
}

void save(const std::string& path, std::span<const NamedArray> arrays) {
    naming_the_file("save", path, [&] { save_by_extension(path, arrays); });
}

void write_file(const std::string& path, std::string_view bytes) {
    naming_the_file("write", path, [&] {
        const Replacement file(path);
        file.write(bytes);
        file.commit();
    });
}

}  // namespace gk::io
