// Gathers the launches of several passes of a loop, and hands them to the device together.
//
// A batch whose kernels have come before in the same order is replayed as a graph, with whatever
// has changed in their arguments. So the host still follows the loop, and its counter may be
// anywhere.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "runtime/executor/block_pool.hpp"

namespace gk::runtime {

/// The batches that an executable has lately had, the latest first.
class Replays {
public:
    using Kernels = std::vector<std::shared_ptr<const device::Kernel>>;

    /// Null until such commands have come twice on that turn, in close succession.
    device::Replay* find(const device::Commands& commands, std::size_t turn, const Kernels& kernels,
                         device::Stream& stream);

private:
    struct Known {
        std::vector<std::uintptr_t> pattern;  ///< the turn, launches' kernels and clears' sizes
        Kernels kernels;
        std::shared_ptr<device::Replay> replay;
    };

    std::vector<Known> known_;
};

/// What is not submitted when it ends is dropped.
class Batch {
public:
    /// The slots' memory stays alive for as long as it does, whatever becomes of them.
    Batch(device::Stream& stream, Usage& usage, Replays& replays, std::span<Datum> slots);

    std::shared_ptr<Allocation> allocate(std::size_t bytes);
    /// For work that must leave the present arrays as they are. It then takes its memory from the
    /// next of a few pools. A pool is idle again by its next turn, and so gives the same addresses
    /// as before, and that turn's graph needs no change.
    void next_turn() { turn_ = (turn_ + 1) % pools_.size(); }
    void launch(const std::shared_ptr<const device::Kernel>& kernel, device::LaunchSize size,
                std::span<const std::uint64_t> arguments);
    void clear(std::byte* memory, std::size_t bytes);

    [[nodiscard]] std::size_t size() const { return commands_.list.size(); }
    /// Queues all that it has gathered on the stream.
    void submit();

private:
    device::Stream& stream_;
    Usage& usage_;
    Replays& replays_;
    /// One for the work at hand, and one for the start of each of the two stretches under way.
    std::array<BlockPool, 3> pools_;
    std::size_t turn_ = 0;
    std::vector<std::shared_ptr<Allocation>> others_;  ///< which others hold too
    device::Commands commands_;
    Replays::Kernels kernels_;
};

}  // namespace gk::runtime
