// The state behind the simulated driver's entry points.
#pragma once

#include <sys/types.h>

#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "tests/simulator/arena.hpp"
#include "tests/simulator/simulator.hpp"

namespace gk::simulator {

using Work = std::function<void()>;
using Graph = std::vector<Work>;

struct Stream {
    std::deque<Work> queue;
    std::unique_ptr<Graph> capture;
    bool spoiled = false;  ///< something illegal was done during the capture
};

struct Machine {
    /// A CUDA stream by its handle; null if there is none such.
    std::shared_ptr<Stream> stream(const void* handle);
    void enqueue(Stream& stream, Work work) const;
    /// Runs the stream's work, or only until `enough` is true.
    static void drain(Stream& stream, const bool& enough = false);
    void drain_all();

    std::mutex mutex;
    Settings settings;
    Census census;
    Arena arena;
    std::map<const void*, std::shared_ptr<Stream>> streams;
    std::shared_ptr<Stream> legacy = std::make_shared<Stream>();
    std::string violation;  ///< once a kernel has gone wrong, every call fails
    pid_t started_in = 0;
};

/// There is one, as there is one driver, and it outlives every static destructor.
Machine& machine();

}  // namespace gk::simulator
