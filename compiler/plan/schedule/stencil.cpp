#include "compiler/plan/schedule/stencil.hpp"

#include <algorithm>
#include <cstdlib>

#include "compiler/plan/schedule/transfers.hpp"
#include "compiler/program/verify.hpp"

namespace gk::plan {

Stencil::Offset Stencil::reach() const {
    Offset most{};
    for (const Neighbour& neighbour : neighbours) {
        for (int axis = 0; axis < most_stencil_axes; ++axis)
            most[axis] = std::max(most[axis], std::abs(neighbour.distance[axis]));
    }
    return most;
}

int Stencil::bytes() const {
    int sum = 0;
    for (const Field& field : fields) sum += size_of(kernel.values[field.next].dtype);
    return sum;
}

std::optional<SeveralPasses> schedule_stencil(const Stencil& stencil, const Target& target) {
    std::optional<SeveralPasses> passes = target.limits.kind == DeviceLimits::Kind::cuda
                                              ? cuda::several_passes(stencil, target)
                                              : cpu::several_passes(stencil, target);
    if (!passes) return std::nullopt;
    program::verify(passes->launch.routine, target.limits.most_shared_bytes);
    passes->launch.transfers = transfers_of(stencil.kernel, passes->launch, target);
    return passes;
}

}  // namespace gk::plan
