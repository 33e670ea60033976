// Small blocks that a stream has freed and may take again, which saves two calls to the driver.
#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

namespace gk::device::cuda {

class SpareBlocks {
public:
    using Block = std::pair<std::byte*, std::size_t>;
    static constexpr std::size_t max_bytes = 1 << 18;

    SpareBlocks() { blocks_.reserve(max_blocks); }

    /// One of just that size, or null.
    std::byte* take(std::size_t bytes) {
        const std::scoped_lock lock(mutex_);
        const auto found = std::ranges::find(blocks_, bytes, &Block::second);
        if (found == blocks_.end()) return nullptr;
        std::byte* const memory = found->first;
        blocks_.erase(found);
        return memory;
    }

    /// Gives the oldest block if there is no more room, and that must really be freed.
    std::byte* put(std::byte* memory, std::size_t bytes) noexcept {
        const std::scoped_lock lock(mutex_);
        std::byte* const oldest = blocks_.size() == max_blocks ? blocks_.front().first : nullptr;
        if (oldest != nullptr) blocks_.erase(blocks_.begin());
        blocks_.emplace_back(memory, bytes);
        return oldest;
    }

    [[nodiscard]] const std::vector<Block>& all() const { return blocks_; }

private:
    static constexpr std::size_t max_blocks = 16;

    std::mutex mutex_;
    std::vector<Block> blocks_;
};

}  // namespace gk::device::cuda
