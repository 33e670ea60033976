// The one allocator of a block's shared memory. Staged stretches, bins and the collectives all take
// their buffers from it, so it knows how much a launch needs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/program/expression.hpp"

namespace gk::program {

/// A buffer lives as long as its block, and overlaps no other. Work that is to reuse one says so,
/// with several Windows on it. Generated code has an array for each, so that the CUDA compiler
/// knows that they are apart and the simulator checks the bounds of each. Only where they are more
/// than code may declare are they parts of one stretch, which the launch asks for.
class SharedMemory {
public:
    struct Buffer {
        ArrayId array{};
        std::int64_t offset = 0;
        std::int64_t bytes = 0;
    };

    void allocate(ArrayId array, std::int64_t bytes, int alignment) {
        bytes_ = (bytes_ + alignment - 1) / alignment * alignment + bytes;
        buffers_.push_back({array, bytes_ - bytes, bytes});
    }

    [[nodiscard]] std::span<const Buffer> buffers() const { return buffers_; }
    /// Of all the buffers, with the gaps that align them.
    [[nodiscard]] std::int64_t bytes() const { return bytes_; }
    /// All of them or none.
    [[nodiscard]] int bytes_at_launch() const {
        return bytes_ > most_declared_bytes ? static_cast<int>(bytes_) : 0;
    }

private:
    /// CUDA's limit, on every GPU.
    static constexpr std::int64_t most_declared_bytes = 48 * 1024;

    std::vector<Buffer> buffers_;
    std::int64_t bytes_ = 0;
};

}  // namespace gk::program
