// The module cache: compiled kernels in memory and on disk, so that each source is compiled once.
// Its folder holds plans too, as bytes that it does not look into.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/stop_signal.hpp"

namespace gk::cache {

/// What a compiler made of one source.
struct Module {
    std::string binary;  ///< a CUBIN or a shared object; empty for a GPU that NVRTC doesn't know
    std::string ptx;     ///< empty for the CPU
};

/// Both members may be called from several threads at once.
class Compiler {
public:
    virtual ~Compiler() = default;

    /// Everything besides the source that decides the result: tool, options and target.
    /// It is known without running the tool.
    [[nodiscard]] virtual const std::string& identity() const = 0;
    /// It may heed `stop`, by throwing `Interrupted`.
    [[nodiscard]] virtual Module compile(const std::string& source,
                                         const StopSignal& stop) const = 0;
};

/// A 128-bit hash, equal in every process.
struct Key {
    std::uint64_t high = 0;
    std::uint64_t low = 0;

    static Key of(std::string_view bytes);
    static Key of(const Compiler& compiler, std::string_view source);
    auto operator<=>(const Key&) const = default;
};

struct Options {
    std::string directory;  ///< empty keeps modules in memory only
    std::uint64_t disk_bytes = std::uint64_t{1024} << 20;
    std::uint64_t memory_bytes = std::uint64_t{64} << 20;
    /// Hears of trouble with the directory, at most once. The cache then works without it.
    std::function<void(const std::string&)> warn;

    /// Reads GK_CACHE_DIR (else $XDG_CACHE_HOME/gk, else $HOME/.cache/gk) and GK_CACHE_MB.
    /// Throws std::invalid_argument if the size is no whole number.
    static Options from_environment();
};

struct Counters {
    std::uint64_t compiles = 0;
    double compile_ms = 0;  ///< summed over compiles, which may overlap
    std::uint64_t disk_hits = 0;
};

struct DiskUsage {
    std::uint64_t modules = 0;
    std::uint64_t bytes = 0;  ///< with the plans'
};

/// Safe to share among threads and devices, and its directory among processes.
class ModuleCache {
public:
    explicit ModuleCache(Options options = {});
    ~ModuleCache();
    ModuleCache(const ModuleCache&) = delete;
    ModuleCache& operator=(const ModuleCache&) = delete;

    /// A module for each source. Those that are missing are compiled side by side, and a source
    /// that another thread is compiling is waited for. Throws what the compiler throws.
    std::vector<std::shared_ptr<const Module>> get(const Compiler& compiler,
                                                   std::span<const std::string> sources,
                                                   const StopSignal& stop = {});
    std::shared_ptr<const Module> get(const Compiler& compiler, const std::string& source);

    /// Drops a module that could not be loaded, so that the next `get` compiles it again.
    void forget(Key key);

    /// Plans are kept on disk alone.
    std::optional<std::string> read_plan(Key key);
    void write_plan(Key key, std::string bytes);

    [[nodiscard]] Counters counters() const;
    [[nodiscard]] const Options& options() const;
    [[nodiscard]] DiskUsage disk_usage() const;
    /// Removes the cache's own files and no others, and returns what they held.
    DiskUsage clear();

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace gk::cache
