#include "compiler/plan/schedule/cuda/products/results.hpp"

#include <utility>

#include "compiler/ir/folds.hpp"
#include "compiler/plan/schedule/transfers.hpp"
#include "compiler/program/verify.hpp"

namespace gk::plan::cuda {

using namespace ir;

Split split_among_blocks(Size steps, Size blocks, std::int64_t wanted, int least_steps,
                         int least_parts) {
    Tracer& tracer = *steps.tracer;
    const Size parts = min(tracer.size(wanted) / blocks, steps / least_steps);
    if (!holds(parts >= least_parts)) return {tracer.size(1), steps};
    const Size steps_a_part = ceil_div(steps, parts);
    return {tracer.opaque(ceil_div(steps, steps_a_part)), steps_a_part, true};
}

Results::Results(MatrixGrid& grid, const Split& split, Affine part)
    : grid_(grid), work_(grid.work), split_(split), part_(std::move(part)) {
    if (!split.is_split) return;
    std::vector<Buffer>& buffers = work_.target.plan.buffers;
    for (const Fold& fold : work_.kernel.folds) {
        std::vector<BufferId>& own = scratch_.emplace_back();
        for (const ValueId value : fold.identity) {
            own.push_back(buffers.size());
            buffers.push_back({.dtype = work_.kernel.values[value].dtype,
                               .elements = (split.parts * work_.rows).id});
        }
    }
}

void Results::add(const Coordinates& row, const std::vector<Values>& states,
                  std::optional<ValueId> valid) {
    KernelBuilder& b = grid_.builder;
    const Kernel& kernel = work_.kernel;
    if (!split_.is_split) {
        Copier copy = grid_.copier(row);
        for (std::size_t fold = 0; fold < states.size(); ++fold)
            copy.replace_folded(fold, states[fold]);
        for (const Sink& original : kernel.sinks) {
            Sink sink = copy(original);
            sink.guard = b.both(valid, sink.guard);
            b.kernel.sinks.push_back(std::move(sink));
        }
        return;
    }
    Index index;
    for (const Axis& axis : kernel.parallel) index.push_back(row.axes.at(axis.id));
    const ValueId offset =
        b.value(part_ * work_.rows + b.flatten(index, extents_of(b.tracer, kernel.parallel)));
    for (std::size_t fold = 0; fold < states.size(); ++fold) {
        for (std::size_t part = 0; part < states[fold].size(); ++part) {
            b.kernel.sinks.push_back({.when = Sink::When::per_row,
                                      .buffer = scratch_[fold][part],
                                      .offset = offset,
                                      .values = {states[fold][part]},
                                      .guard = valid});
        }
    }
}

/// The same folds and sinks, with the parts for points.
Kernel Results::combining_kernel() const {
    const Kernel& kernel = work_.kernel;
    KernelBuilder b(work_.target.tracer, kernel.index_type);
    Index row;
    for (const Axis& axis : kernel.parallel)
        row.push_back(b.coordinate(b.kernel.parallel.emplace_back(b.new_axis(work_.extent(axis)))));
    b.kernel.inner = {b.new_axis(split_.parts)};
    const Affine offset = b.coordinate(b.kernel.inner[0]) * work_.rows +
                          b.flatten(row, extents_of(b.tracer, kernel.parallel));
    Copier copy(b, kernel);
    copy.replace(kernel.parallel, row);
    for (std::size_t index = 0; index < kernel.folds.size(); ++index) {
        const Fold narrow = copy.without_inputs(kernel.folds[index]);
        Values state;
        for (const BufferId buffer : scratch_[index])
            state.push_back(b.load(buffer, work_.target.plan.buffers[buffer].dtype, offset));
        // The parts have used up what a sum may lose.
        Fold fold =
            narrow.kind == Fold::Kind::float_sum ? widened(b, narrow).value_or(narrow) : narrow;
        fold.inputs = cast_like(b, state, fold.identity);
        copy.replace_folded(index, cast_like(b, b.add_fold(std::move(fold)), narrow.identity));
    }
    copy.copy_sinks();
    return std::move(b.kernel);
}

Launch Results::last_launch(Launch launch) const {
    if (!split_.is_split) return launch;
    Kernel without_sinks = work_.kernel;
    without_sinks.sinks.clear();
    launch.transfers = transfers_of(without_sinks, launch, work_.target);
    program::verify(launch.routine, work_.limits.most_shared_bytes);
    launch.reason = "its sums are split among blocks";
    work_.target.plan.steps.emplace_back(std::move(launch));

    const Kernel combining = combining_kernel();
    Launch last = schedule(combining, work_.target);
    last.transfers = transfers_of(combining, last, work_.target);
    return last;
}

}  // namespace gk::plan::cuda
