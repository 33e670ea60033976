// Memory that is lent out again once its users let go of it, for work that runs in one order. A
// pattern of requests that repeats gets the same addresses each time.
#pragma once

#include <memory>
#include <vector>

#include "runtime/executor/datum.hpp"

namespace gk::runtime {

class BlockPool {
public:
    /// The first idle block of at least that many bytes and at most `most`, or null.
    std::shared_ptr<Allocation> lend(std::size_t bytes, std::size_t most);
    /// Takes the block in, and lends it.
    std::shared_ptr<Allocation> add(std::shared_ptr<Allocation> block);
    [[nodiscard]] bool owns(const Allocation* block) const;

    [[nodiscard]] std::size_t idle_bytes() const;
    void drop_idle();

private:
    std::vector<std::shared_ptr<Allocation>> blocks_;  ///< the smallest first
};

}  // namespace gk::runtime
