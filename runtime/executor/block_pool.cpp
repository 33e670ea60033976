#include "runtime/executor/block_pool.hpp"

#include <algorithm>

namespace gk::runtime {
namespace {

bool is_idle(const std::shared_ptr<Allocation>& block) { return block.use_count() == 1; }

/// Its users have a count of their own, by which the executor knows what it may overwrite.
std::shared_ptr<Allocation> lent(const std::shared_ptr<Allocation>& block) {
    return {block.get(), [kept = block](Allocation* /*done*/) mutable { kept.reset(); }};
}

}  // namespace

std::shared_ptr<Allocation> BlockPool::lend(std::size_t bytes, std::size_t most) {
    const auto block = std::find_if(
        std::ranges::lower_bound(blocks_, bytes, {}, &Allocation::bytes), blocks_.end(), is_idle);
    return block != blocks_.end() && (*block)->bytes() <= most ? lent(*block) : nullptr;
}

std::shared_ptr<Allocation> BlockPool::add(std::shared_ptr<Allocation> block) {
    const auto place = std::ranges::upper_bound(blocks_, block->bytes(), {}, &Allocation::bytes);
    return lent(*blocks_.insert(place, std::move(block)));
}

bool BlockPool::owns(const Allocation* block) const {
    return std::ranges::count(blocks_, block, &std::shared_ptr<Allocation>::get) > 0;
}

std::size_t BlockPool::idle_bytes() const {
    std::size_t bytes = 0;
    for (const auto& block : blocks_) bytes += is_idle(block) ? block->bytes() : 0;
    return bytes;
}

void BlockPool::drop_idle() { std::erase_if(blocks_, is_idle); }

}  // namespace gk::runtime
