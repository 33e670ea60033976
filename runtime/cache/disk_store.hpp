// The cache's folder. Entries appear whole or not at all, and a damaged one reads as missing.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "runtime/cache/module_cache.hpp"

namespace gk::cache {

/// Entries of any other version are ignored and replaced.
inline constexpr std::uint32_t format_version = 1;

std::string encode_entry(Key key, const Module& module);
std::optional<Module> decode_entry(Key key, std::string_view bytes);

/// A plan's entry has the form of a module's, with its bytes for the binary.
enum class EntryKind : std::uint8_t { module, plan };

class DiskStore {
public:
    explicit DiskStore(const Options& options) : options_(options) {}

    std::optional<Module> read(EntryKind kind, Key key);
    void write(EntryKind kind, Key key, const Module& module);
    void remove(EntryKind kind, Key key) const;
    [[nodiscard]] DiskUsage usage() const;
    DiskUsage clear() const;

private:
    [[nodiscard]] std::string path_of(EntryKind kind, Key key) const;
    /// Creates the folder, and tells whether code from it can be trusted.
    bool is_usable();
    void warn(const std::string& problem);
    void evict() const;

    const Options& options_;
    std::once_flag checked_;
    bool usable_ = false;
    std::atomic<bool> warned_ = false;
};

}  // namespace gk::cache
