// Folds and second products over tables of products or of squared distances, as in attention or a
// search for the nearest centre.
#include <algorithm>

#include "compiler/ir/copier.hpp"
#include "compiler/ir/folds.hpp"
#include "compiler/plan/schedule/cpu/pair_writer.hpp"
#include "compiler/plan/schedule/cpu/strategies.hpp"

namespace gk::plan::cpu {
namespace {

using namespace ir;
using program::PackedLayout;

std::optional<FoldedProducts> find_table(const Work& work) {
    if (work.target.is_small(work.kernel) || work.collides()) return std::nullopt;
    std::optional<FoldedProducts> found = find_folded_products(
        {work.kernel, work.accesses, work.target, tuning.products.columns, true});
    if (!found || products_in_room(*found) > tuning.products.most_in_room ||
        !holds(found->features.size <= tuning.products.most_features) ||
        !holds(found->rows.size >= PackedLayout::column_multiple) ||
        !holds(found->points.size >= tuning.products.least_rows))
        return std::nullopt;
    return found;
}

/// The kernel with those float sums in `f64` that take their points one by one.
Kernel with_wide_sums(const Kernel& kernel, const FoldedProducts& found, Tracer& tracer) {
    KernelBuilder b(tracer, kernel.index_type);
    Copier copy(b, kernel);
    copy.copy_axes();
    for (std::size_t i = 0; i < kernel.folds.size(); ++i) {
        const Fold narrow = copy(kernel.folds[i]);
        Fold wide = is_pointwise(kernel, found, i) ? widened(b, narrow).value_or(narrow) : narrow;
        wide.inputs = cast_like(b, narrow.inputs, wide.identity);
        copy.replace_folded(i, cast_like(b, b.add_fold(std::move(wide)), narrow.identity));
    }
    copy.copy_sinks();
    return std::move(b.kernel);
}

Launch schedule(const Work& narrow) {
    const Target& target = narrow.target;
    const Tuning::Products& numbers = tuning.products;
    const Kernel kernel = with_wide_sums(narrow.kernel, find_table(narrow).value(), target.tracer);
    const Work work(kernel, target);
    const FoldedProducts found = find_table(work).value();
    const Size batches = target.points(found.batch);
    const Size tasks =
        target.tracer.size(std::int64_t{target.limits.processors} * numbers.tasks_a_core);
    const Size wanted_rows = ceil_div(found.rows.size, ceil_div(tasks, batches));
    const auto capacity =
        static_cast<int>(size_class(wanted_rows, PackedLayout::column_multiple, numbers.columns));
    const Size block_rows = target.tracer.size(capacity);
    const Size jobs = batches * ceil_div(found.rows.size, block_rows);
    const Size per_task = ceil_div(jobs, tasks);
    const int lines =
        holds(found.features.size <= numbers.rows) ? numbers.rows : numbers.most_features;
    const Room room{{lines, capacity, numbers.depth, numbers.run}, products_in_room(found)};
    // A block of points is also a step of a second product's depth.
    const int step = numbers.depth - numbers.depth % PackedLayout::row_multiple;

    Launch launch{.blocks = ceil_div(jobs, per_task).id, .layout = "packed pairs"};
    PackingWriter::fill(
        launch, work, room,
        {block_rows, jobs, per_task, found.rows.size, found.points.size, found.features.size,
         found.tables[0].depth.size},
        [&](PackingWriter& writer) {
            writer.each_job(jobs, per_task, [&](Expression job) {
                PairWriter(writer, found, room.layout, step).write_job(job, block_rows);
            });
        });
    return launch;
}

}  // namespace

Strategy packed_pairs() {
    return {
        {"packed pairs"}, [](const Work& work) { return find_table(work).has_value(); }, schedule};
}

}  // namespace gk::plan::cpu
