// The state behind the simulated driver's entry points.
#pragma once

#include <sys/types.h>

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <variant>

#include "tests/simulator/grid.hpp"
#include "tests/simulator/simulator.hpp"

namespace gk::simulator {

using Action = std::function<void()>;
using Work = std::variant<Action, Launch>;

struct Graph {
    std::vector<Work> nodes;
    std::set<std::size_t> unordered;  ///< the nodes that do not yet follow the one before
    /// Its user objects and its own allocations, which its copies and replays share.
    std::vector<std::shared_ptr<void>> kept;
};

enum class CaptureMode : int { global, thread_local_only, relaxed };

struct Capture {
    std::uint64_t id;
    CaptureMode mode;
    std::uint64_t thread;  ///< that began it
    std::unique_ptr<Graph> graph = std::make_unique<Graph>();
    std::set<const std::byte*> allocations;
    bool is_spoiled = false;
};

struct Stream {
    std::uint64_t id;
    bool is_blocking;  ///< it is ordered with the legacy stream
    std::deque<Work> queue;
    std::shared_ptr<Capture> capture;
};

/// A number for the calling thread, which no other ever has.
std::uint64_t thread_number();

struct Machine {
    /// A CUDA stream by its handle; null if there is none such.
    std::shared_ptr<Stream> stream(std::uintptr_t handle);
    /// The lowest free handle, so a destroyed stream's comes back at once.
    std::uintptr_t create_stream(bool is_blocking);
    void enqueue(Stream& stream, Work work);
    /// Runs the stream's work, or only until `enough` is true.
    void drain(Stream& stream, const bool& enough = false);
    void drain_all();
    /// Spoils the captures that `forbids` picks, and says whether there are any.
    bool spoil(const std::function<bool(const Capture&)>& forbids);

    std::mutex mutex;
    Settings settings;
    Census census;
    Arena arena;
    std::uint64_t next_id = 1;  ///< of streams and captures
    std::map<std::uintptr_t, std::shared_ptr<Stream>> streams;
    std::map<const std::byte*, std::size_t> pinned;
    std::set<const std::byte*> pooled;
    std::string violation;  ///< once a kernel has gone wrong, every call fails
    pid_t started_in = 0;

private:
    std::shared_ptr<Stream> new_stream(bool is_blocking);
    void run(std::span<const Launch> launches);

    /// Those too that were destroyed with work in them.
    std::vector<std::shared_ptr<Stream>> all_;
    std::shared_ptr<Stream> legacy_ = new_stream(false);
    std::map<std::uint64_t, std::shared_ptr<Stream>> per_thread_;
};

/// There is one, as there is one driver, and it outlives every static destructor.
Machine& machine();

}  // namespace gk::simulator
