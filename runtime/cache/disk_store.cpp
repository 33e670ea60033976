#include "runtime/cache/disk_store.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

namespace gk::cache {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view module_suffix = ".gkm";
constexpr std::string_view plan_suffix = ".gkp";
/// A partial file this old has lost its writer.
constexpr std::chrono::minutes abandoned_after{10};
/// On average. Each leaves a sixteenth of the limit free, which one gap in e^8 is enough to fill.
constexpr std::uint64_t evictions_per_filling = 128;

struct Header {
    char magic[4] = {'g', 'k', 'm', 'c'};
    std::uint32_t version = format_version;
    Key key;
    std::uint64_t binary_bytes = 0;
    std::uint64_t checksum = 0;
};

Header header_of(Key key, std::uint64_t binary_bytes, std::string_view payload) {
    return {.key = key,
            .binary_bytes = binary_bytes,
            .checksum = XXH3_64bits_withSeed(payload.data(), payload.size(), binary_bytes)};
}

bool is_ours_alone(const struct stat& status) {
    return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

struct File {
    fs::path path;
    std::uint64_t bytes;
    fs::file_time_type used;
    bool is_partial;
    bool is_module;
};

/// The cache's own files. Others may remove them at any moment.
std::vector<File> list(const std::string& directory) {
    constexpr std::size_t key_digits = 32;
    std::vector<File> files;
    std::error_code error;
    for (fs::directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
        const std::string name = entry->path().filename();
        if (name.find_first_not_of("0123456789abcdef") != key_digits) continue;
        const std::string_view rest = std::string_view(name).substr(key_digits);
        const std::string_view suffix = rest.substr(0, rest.find('.', 1));
        if (suffix != module_suffix && suffix != plan_suffix) continue;
        std::error_code gone;
        const File file{entry->path(), entry->file_size(gone), entry->last_write_time(gone),
                        rest != suffix, rest == module_suffix};
        if (!gone) files.push_back(file);
    }
    return files;
}

}  // namespace

std::string encode_entry(Key key, const Module& module) {
    const std::string payload = module.binary + module.ptx;
    const Header header = header_of(key, module.binary.size(), payload);
    return std::string(reinterpret_cast<const char*>(&header), sizeof header) + payload;
}

std::optional<Module> decode_entry(Key key, std::string_view bytes) {
    Header found;
    if (bytes.size() < sizeof found) return std::nullopt;
    std::memcpy(&found, bytes.data(), sizeof found);
    const std::string_view payload = bytes.substr(sizeof found);
    const Header expected = header_of(key, found.binary_bytes, payload);
    if (std::memcmp(&found, &expected, sizeof found) != 0 || found.binary_bytes > payload.size())
        return std::nullopt;
    return Module{std::string(payload.substr(0, found.binary_bytes)),
                  std::string(payload.substr(found.binary_bytes))};
}

std::string DiskStore::path_of(EntryKind kind, Key key) const {
    return fmt::format("{}/{:016x}{:016x}{}", options_.directory, key.high, key.low,
                       kind == EntryKind::plan ? plan_suffix : module_suffix);
}

void DiskStore::warn(const std::string& problem) {
    if (!warned_.exchange(true) && options_.warn)
        options_.warn(fmt::format("the cache folder {} {}", options_.directory, problem));
}

bool DiskStore::is_usable() {
    std::call_once(checked_, [&] {
        if (options_.directory.empty()) return;
        std::error_code error;
        if (fs::create_directories(options_.directory, error))
            fs::permissions(options_.directory, fs::perms::owner_all, error);
        struct stat status{};
        if (error || stat(options_.directory.c_str(), &status) != 0) {
            warn(fmt::format("cannot be made ({}), so kernels are compiled again in each run",
                             error.message()));
        } else if (!is_ours_alone(status)) {
            warn(
                "belongs to another user, or others can write to it, so no code is loaded from it");
        } else {
            usable_ = true;
        }
    });
    return usable_;
}

std::optional<Module> DiskStore::read(EntryKind kind, Key key) {
    if (!is_usable()) return std::nullopt;
    const std::string path = path_of(kind, key);
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    if (!is_ours_alone(status)) {
        warn(
            "has an entry that belongs to another user, or that others can write to, so it is not "
            "loaded");
        return std::nullopt;
    }
    if (static_cast<std::uint64_t>(status.st_size) > options_.disk_bytes) return std::nullopt;
    std::string bytes(status.st_size, '\0');
    if (!std::ifstream(path, std::ios::binary).read(bytes.data(), status.st_size))
        return std::nullopt;
    // The time of last use only orders eviction, so a read-only folder is no problem.
    std::ignore = utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
    return decode_entry(key, bytes);
}

void DiskStore::write(EntryKind kind, Key key, const Module& module) {
    if (!is_usable()) return;
    const std::string bytes = encode_entry(key, module);
    const std::string path = path_of(kind, key);
    std::string partial = path + ".XXXXXX";
    const int file = mkostemp(partial.data(), O_CLOEXEC);
    errno = file < 0 ? errno : ENOSPC;  // what a short write means
    const bool filled = file >= 0 && ::write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
    if (file < 0 || close(file) != 0 || !filled || rename(partial.c_str(), path.c_str()) != 0) {
        warn(fmt::format("cannot be written ({}), so new kernels are compiled again in each run",
                         std::strerror(errno)));
        if (file >= 0) unlink(partial.c_str());
        return;
    }
    // Listing a large folder is slow. The key draws lots for it, so that processes share no count.
    if (key.low % (options_.disk_bytes / evictions_per_filling + 1) < bytes.size()) evict();
}

void DiskStore::evict() const {
    std::vector<File> files = list(options_.directory);
    std::ranges::sort(files, std::greater(), &File::used);
    std::uint64_t kept = 0;
    for (const File& file : files) {
        kept += file.is_partial ? 0 : file.bytes;
        const bool goes = file.is_partial
                              ? fs::file_time_type::clock::now() - file.used > abandoned_after
                              : kept > options_.disk_bytes - options_.disk_bytes / 16;
        if (goes) unlink(file.path.c_str());
    }
}

void DiskStore::remove(EntryKind kind, Key key) const {
    if (usable_) unlink(path_of(kind, key).c_str());
}

DiskUsage DiskStore::usage() const {
    DiskUsage usage;
    for (const File& file : list(options_.directory))
        usage = {usage.modules + (file.is_module ? 1 : 0), usage.bytes + file.bytes};
    return usage;
}

DiskUsage DiskStore::clear() const {
    const DiskUsage before = usage();
    for (const File& file : list(options_.directory)) unlink(file.path.c_str());
    const DiskUsage after = usage();
    return {before.modules - after.modules, before.bytes - after.bytes};
}

}  // namespace gk::cache
