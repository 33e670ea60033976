// A kernel that is to run on the CPU, with the facts that strategies decide by.
#pragma once

#include <algorithm>

#include "compiler/plan/schedule/accesses.hpp"
#include "compiler/plan/schedule/cpu/tuning.hpp"
#include "compiler/plan/schedule/scheduler.hpp"

namespace gk::plan::cpu {

struct Work {
    /// Takes a kernel that `normalise` gave.
    Work(const ir::Kernel& kernel, const Target& target)
        : kernel(kernel), target(target), accesses(kernel) {}

    const ir::Kernel& kernel;
    const Target& target;
    Accesses accesses;

    [[nodiscard]] bool has_folds() const { return !kernel.folds.empty(); }
    [[nodiscard]] bool scans() const { return kernel.scans(); }
    /// Whether several tasks could each take a part of a row.
    [[nodiscard]] bool may_split() const { return has_folds() && !scans() && accesses.passes == 1; }
    /// Whether two points may merge into one element, which only one core at a time can do.
    [[nodiscard]] bool collides() const {
        return std::ranges::any_of(kernel.sinks, [](const ir::Sink& sink) {
            return sink.kind == ir::Sink::Kind::scatter && sink.combiner != ir::Combiner::replace;
        });
    }
    /// Whether vector instructions can do several points at once.
    [[nodiscard]] bool may_use_vectors() const {
        return !accesses.has_nest && may_use_vectors_around_nests();
    }
    /// The same along these axes, where what varies with none of them is checked apart.
    [[nodiscard]] bool may_use_vectors_along(ir::AxisSet axes) const {
        const auto checks_each_point = [](const ir::Sink& sink) {
            return sink.kind == ir::Sink::Kind::fault && sink.when == ir::Sink::When::each_point;
        };
        return !collides() && !accesses.repeats() && (accesses.position_axes & axes) == 0 &&
               std::ranges::none_of(kernel.sinks, checks_each_point);
    }
    /// Whether they can, where a strategy takes the nests out.
    [[nodiscard]] bool may_use_vectors_around_nests() const {
        return !collides() && !accesses.has_loop && !accesses.has_position &&
               std::ranges::count(kernel.sinks, ir::Sink::Kind::fault, &ir::Sink::kind) == 0;
    }
};

}  // namespace gk::plan::cpu
