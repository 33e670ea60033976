// Runs launches: a few blocks at a time, with their threads in a seeded order.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tests/simulator/arena.hpp"

namespace gk::simulator {

/// What each compiled kernel exports as `simulated_entry`.
struct Entry {
    void (*enter)(const void* parameter, SimulatorHooks* hooks);
    unsigned long parameter_bytes;
    unsigned cluster;
    unsigned most_threads;
    const char* name;
};

struct Launch {
    std::weak_ptr<const Entry> entry;  ///< expires when its module is unloaded
    std::vector<std::byte> parameter;
    unsigned blocks;
    unsigned threads;
    unsigned shared_bytes;
};

/// Runs them side by side. Returns the first thing that a thread did wrong, or nothing.
std::string run_grids(std::span<const Launch> launches, Arena& arena, std::uint64_t seed);

}  // namespace gk::simulator
