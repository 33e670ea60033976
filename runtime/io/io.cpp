#include "runtime/io/io.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <numeric>
#include <random>
#include <set>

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

bool is_table(std::string_view extension) {
    return extension == ".csv" || extension == ".tsv" || extension == ".txt";
}

bool is_archive(std::string_view extension) {
    return extension == ".npz" || extension == ".safetensors";
}

void require_known_extension(const std::string& path) {
    if (!has_known_extension(path))
        throw Error("the extension must be .npy, .npz, .safetensors, .csv, .tsv, .txt or .png");
}

File open(const fs::path& path, const char* mode) {
    File file(std::fopen(path.c_str(), mode), std::fclose);
    if (!file) throw Error(std::strerror(errno));
    return file;
}

Reader file_reader(const std::string& path, std::FILE* file) {
    return {fs::is_regular_file(path) ? fs::file_size(path) : Reader::unknown_size,
            [file](void* to, std::size_t count) {
                const std::size_t got = std::fread(to, 1, count, file);
                if (std::ferror(file) != 0) throw Error(std::strerror(errno));
                return got;
            },
            [file](std::uint64_t offset) {
                if (fseeko(file, static_cast<off_t>(offset), SEEK_SET) != 0)
                    throw Error("it must be read twice, which a pipe cannot be");
            }};
}

Items load_by_extension(const std::string& path, const LoadOptions& options,
                        const Destination& destination) {
    const std::string extension = extension_of(path);
    if (options.by_columns && !is_table(extension))
        throw Error("a table's extension is .csv, .tsv or .txt; 'load' reads other files");
    require_known_extension(path);
    const File file = open(path, "rbe");
    const Reader reader = file_reader(path, file.get());
    if (options.by_columns) return read_columns(reader, options, destination);
    if (is_table(extension)) {
        if (options.dtype && is_complex(*options.dtype))
            throw Error("a table holds real numbers; join two columns with complex(re, im)");
        read_table(reader, options, destination.allocate);
    } else if (options.header || options.empty_rows != EmptyRows::refuse) {
        throw Error("'header' and 'empty_rows' are for tables, and this is none");
    } else if (extension == ".npz") {
        return read_npz(path, options, destination.allocate);
    } else if (extension == ".safetensors") {
        return read_safetensors(reader, options, destination);
    } else if (options.part.index() != 0) {
        throw Error("this format holds one array, which has no name or number");
    } else if (extension == ".png") {
        read_png(reader, options.dtype, destination.allocate);
    } else {
        read_npy(reader, options.dtype, destination.allocate);
    }
    return std::nullopt;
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

    void write(const std::function<void(const Writer&)>& contents) const {
        const File file = open(partial_, "wbe");
        contents([&](std::string_view bytes) {
            if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file.get()) != 1)
                throw Error(std::strerror(errno));
        });
        if (std::fflush(file.get()) != 0) throw Error(std::strerror(errno));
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

void save_by_extension(const std::string& path, std::span<const NamedArray> arrays) {
    require_known_extension(path);
    const std::string extension = extension_of(path);
    if ((extension == ".npy" || extension == ".png") &&
        (arrays.size() != 1 || !arrays[0].name.empty())) {
        throw Error("this format holds one array, without a name; save several to .npz or .csv");
    }
    if (arrays.empty()) throw Error("there is no array to save");
    std::vector<std::string> names;
    for (const NamedArray& array : arrays) {
        if (array.strings && !is_table(extension))
            throw Error(fmt::format("'{}' is text, which only a table holds", shown(array.name)));
        names.push_back(member_name(array));
    }
    require_distinct(names, "arrays");
    const Replacement file(path);
    if (extension == ".npy") {
        file.write([&](const Writer& write) { write_npy(arrays[0].array, write); });
    } else if (extension == ".npz") {
        write_npz(file.path(), arrays);
    } else if (extension == ".safetensors") {
        file.write([&](const Writer& write) { write_safetensors(arrays, write); });
    } else if (extension == ".png") {
        file.write([&](const Writer& write) { write_png(arrays[0].array, write); });
    } else {
        const char separator = extension == ".csv" ? ',' : extension == ".tsv" ? '\t' : ' ';
        file.write([&](const Writer& write) { write_table(arrays, separator, write); });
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

void Reader::read(void* to, std::size_t count) const {
    if (count > 0 && read_some(to, count) != count) throw Error("the file ends early");
}

Reader memory_reader(std::string_view bytes) {
    const auto rest = std::make_shared<std::string_view>(bytes);
    return {bytes.size(),
            [rest](void* to, std::size_t count) {
                const std::size_t got = rest->copy(static_cast<char*>(to), count);
                rest->remove_prefix(got);
                return got;
            },
            [rest, bytes](std::uint64_t offset) { *rest = bytes.substr(offset); }};
}

std::string shown(std::string_view text, std::size_t most_bytes) {
    const std::string escaped = fmt::format("{:?}", text.substr(0, most_bytes));
    return escaped.substr(1, escaped.size() - 2);
}

std::string listed(std::span<const std::string> names) {
    constexpr std::size_t most_bytes = 400;
    return shown(fmt::format("{}", fmt::join(names, ", ")), most_bytes);
}

std::size_t find_member(std::span<const std::string> names, const Selector& member) {
    const auto* name = std::get_if<std::string>(&member);
    if (name != nullptr) {
        if (const auto found = std::ranges::find(names, *name); found != names.end())
            return found - names.begin();
    }
    if (names.empty()) throw Error("the archive is empty");
    throw Error(
        fmt::format("{}; its members are {}",
                    name != nullptr ? fmt::format("it has no member '{}'", *name) : "name a member",
                    listed(names)));
}

std::string member_name(const NamedArray& array) {
    return array.name.empty() ? "arr_0" : array.name;
}

void require_distinct(std::span<const std::string> names, std::string_view what) {
    std::set<std::string_view> seen;
    for (const std::string& name : names) {
        if (!seen.insert(name).second)
            throw Error(fmt::format("two {} are named '{}'", what, shown(name)));
    }
}

bool has_known_extension(std::string_view path) {
    const std::string extension = extension_of(path);
    return is_table(extension) || is_archive(extension) || extension == ".npy" ||
           extension == ".png";
}

Allocator into(HostArray& array) {
    return [&array](ir::DType dtype, std::span<const std::int64_t> shape) {
        array.dtype = dtype;
        array.shape.assign(shape.begin(), shape.end());
        array.bytes.resize(std::accumulate(shape.begin(), shape.end(), std::size_t(size_of(dtype)),
                                           std::multiplies()));
        return array.bytes.data();
    };
}

Destination on_host(const Allocator& allocate) {
    return {allocate, [allocate](ir::DType dtype, std::span<const std::int64_t> shape) -> Writer {
                return
                    [next = reinterpret_cast<char*>(allocate(dtype, shape))](
                        std::string_view bytes) mutable { next += bytes.copy(next, bytes.size()); };
            }};
}

Items load(const std::string& path, const LoadOptions& options, const Destination& destination) {
    return naming_the_file("load", path,
                           [&] { return load_by_extension(path, options, destination); });
}

HostArray load(const std::string& path, const Selector& part) {
    HostArray array;
    if (load(path, {part}, on_host(into(array))))
        throw Error(fmt::format("'{}' holds a record, and not one array", path));
    return array;
}

void save(const std::string& path, std::span<const NamedArray> arrays) {
    naming_the_file("save", path, [&] { save_by_extension(path, arrays); });
}

void write_file(const std::string& path, std::string_view bytes) {
    naming_the_file("write", path, [&] {
        const Replacement file(path);
        file.write([&](const Writer& write) { write(bytes); });
        file.commit();
    });
}

}  // namespace gk::io
