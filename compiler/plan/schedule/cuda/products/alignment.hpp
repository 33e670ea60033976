// How the loads of a product's factors lie against the boundaries of vectors.
#pragma once

#include "compiler/plan/schedule/cuda/work.hpp"
#include "compiler/plan/schedule/product_structure.hpp"

namespace gk::plan::cuda {

/// Whether the buffer that it reads starts at a multiple of so many bytes.
bool starts_aligned(const Work& work, ir::ValueId load, int bytes);

/// Whether the load runs through neighbours along the side, in aligned runs of so many.
bool is_aligned_along(const Work& work, ir::ValueId load, const Side& side, int lanes);

/// The neighbours along the side that a thread should take of a factor. They fill a vector, unless
/// it loads lines that start anywhere. Neighbouring threads then share those more finely, a word at
/// least.
int lanes_to_load(const Work& work, const Factor& factor, ir::DType element, const Side& side);

}  // namespace gk::plan::cuda
