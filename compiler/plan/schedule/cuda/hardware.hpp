// What is true of every GPU that gk runs on. What differs between them is in DeviceLimits.
#pragma once

#include "compiler/program/routine.hpp"

namespace gk::plan::cuda {

using program::warp;

/// The widest load or store of one thread.
inline constexpr int vector_bytes = 16;
/// The least that moves to or from the device's memory.
inline constexpr int sector_bytes = 32;
/// What the caches fetch at a time.
inline constexpr int line_bytes = 128;
/// The size of a register, of a shuffle, and of a bank of shared memory.
inline constexpr int word_bytes = 4;
/// The first architecture that can prefetch a range of bytes into its L2 cache.
inline constexpr int prefetching_architecture = 90;

/// The first architecture with matrix instructions for `bf16` and `f64`, and the only one whose
/// groups of warps have their own.
inline constexpr int first_matrix_architecture = 80;
inline constexpr int group_product_architecture = 90;

/// NVIDIA's GPUs for data centres have a minor version of 0. The others do `f64` at a 64th of the
/// rate.
constexpr bool has_fast_f64(int architecture) {
    return architecture % 10 == 0 && architecture <= 100;
}

}  // namespace gk::plan::cuda
