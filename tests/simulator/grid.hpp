// Runs one launch: a few blocks at a time, with their threads in a seeded order.
#pragma once

#include <cstdint>
#include <string>

#include "tests/simulator/arena.hpp"

namespace gk::simulator {

/// What each compiled kernel exports as `gk_simulated`.
struct Entry {
    void (*enter)(const void* parameter, SimulatorHooks* hooks);
    unsigned long parameter_bytes;
    unsigned cluster;
    unsigned most_threads;
};

/// Returns the first thing that a thread did wrong, or nothing.
std::string run_grid(const Entry& entry, const void* parameter, unsigned blocks, unsigned threads,
                     Arena& arena, std::uint64_t seed);

}  // namespace gk::simulator
