#include "compiler/plan/schedule/cuda/products/alignment.hpp"

#include <algorithm>

namespace gk::plan::cuda {
namespace {

using namespace ir;

bool counts_along(const Kernel& kernel, ValueId term, const Side& side) {
    const Value& value = kernel.values[term];
    return term == side.position || (value.kind == ValueKind::axis && !side.axes.empty() &&
                                     value.immediate == side.axes.back().id);
}

bool runs_along(const Work& work, ValueId load, const Side& side) {
    const Kernel& kernel = work.kernel;
    const Value& offset = kernel.values[kernel.values[load].operands[0]];
    for (std::size_t i = 1; offset.kind == ValueKind::affine && i < offset.operands.size();
         i += 2) {
        if (counts_along(kernel, offset.operands[i + 1], side))
            return size_of_value(kernel, offset.operands[i], work.target.tracer).is(1);
    }
    return false;
}

}  // namespace

bool starts_aligned(const Work& work, ValueId load, int bytes) {
    const Buffer& buffer = work.target.plan.buffers[work.kernel.values[load].immediate];
    return buffer.kind != Buffer::Kind::input ||
           holds(work.target.tracer.fact(Expr::Kind::address, DType::i64, buffer.input) % bytes ==
                 0);
}

bool is_aligned_along(const Work& work, ValueId load, const Side& side, int lanes) {
    const Kernel& kernel = work.kernel;
    Tracer& tracer = work.target.tracer;
    const Size length = side.axes.size() > 1 ? work.extent(side.axes.back()) : side.size;
    if (!runs_along(work, load, side) || !holds(length % lanes == 0)) return false;
    const Value& offset = kernel.values[kernel.values[load].operands[0]];
    Size start = size_of_value(kernel, offset.operands[0], tracer);
    for (std::size_t i = 1; i < offset.operands.size(); i += 2) {
        const Size step = size_of_value(kernel, offset.operands[i], tracer);
        const Value& term = kernel.values[offset.operands[i + 1]];
        if (term.kind == ValueKind::argument) {
            start = start + step * tracer.at(term.immediate);
        } else if (!counts_along(kernel, offset.operands[i + 1], side) &&
                   !holds(step % lanes == 0)) {
            return false;
        }
    }
    const Buffer& buffer = work.target.plan.buffers[kernel.values[load].immediate];
    return holds(start % lanes == 0) && starts_aligned(work, load, lanes * size_of(buffer.dtype));
}

int lanes_to_load(const Work& work, const Factor& factor, DType element, const Side& side) {
    int lanes = vector_bytes / size_of(element);
    // Each run of a side with several axes takes divisions, which outweigh its loads.
    if (side.axes.size() > 1) return lanes;
    for (const ValueId id : needed_for(work.kernel, factor.parts)) {
        const Value& value = work.kernel.values[id];
        if (value.kind != ValueKind::load || !runs_along(work, id, side)) continue;
        while (
            lanes * size_of(element) > word_bytes && lanes > 1 &&
            !is_aligned_along(work, id, side, std::min(lanes, vector_bytes / size_of(value.dtype))))
            lanes /= 2;
    }
    return lanes;
}

}  // namespace gk::plan::cuda
