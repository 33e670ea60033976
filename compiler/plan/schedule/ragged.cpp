#include "compiler/plan/schedule/ragged.hpp"

#include "compiler/plan/schedule/ragged_writer.hpp"

namespace gk::plan {

Launch schedule_ragged(const ir::Kernel& kernel, const Offsets& offsets, const Target& target) {
    Walk walk(kernel, offsets, target);
    return target.limits.kind == DeviceLimits::Kind::cpu ? cpu::schedule_walk(walk)
                                                         : cuda::schedule_walk(walk);
}

}  // namespace gk::plan
