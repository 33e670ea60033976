// The simulated GPU's memory. A page that belongs to nothing lies after each allocation, and fresh
// memory is filled with a pattern that no result should be.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "tests/simulator/hooks.cuh"

namespace gk::simulator {

class Arena {
public:
    Arena();
    ~Arena();
    Arena(const Arena&) = delete;
    Arena& operator=(const Arena&) = delete;

    /// Null if there is no room.
    std::byte* allocate(std::size_t bytes);
    /// Returns false if no allocation starts there.
    bool free(const std::byte* memory);
    [[nodiscard]] bool holds(const void* memory, std::size_t bytes) const;
    [[nodiscard]] std::size_t live_bytes() const { return live_bytes_; }
    void describe(SimulatorHooks& hooks) const;

private:
    void set_ends(std::size_t offset, std::size_t bytes, std::size_t end);

    std::byte* base_;
    /// The arena starts with a margin, wide enough to catch an index that has gone negative.
    std::size_t used_ = std::size_t{64} << 20;
    std::size_t live_bytes_ = 0;
    std::vector<unsigned long> ends_;
    std::map<const std::byte*, std::size_t> sizes_;
    std::multimap<std::size_t, std::size_t> spare_;  ///< offsets, by room
};

}  // namespace gk::simulator
