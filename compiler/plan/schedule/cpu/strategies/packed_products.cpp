// Matrix products. A task takes blocks of the result in turn, and goes through each one's depth in
// steps. Whatever follows the product takes the block's totals.
#include <algorithm>
#include <ranges>

#include "compiler/plan/schedule/cpu/packing.hpp"
#include "compiler/plan/schedule/cpu/strategies.hpp"

namespace gk::plan::cpu {
namespace {

using namespace ir;
using program::PackedLayout;
using enum program::Count::Op;

static_assert(tuning.products.rows % PackedLayout::row_multiple == 0);

std::optional<PlainProducts> find_products(const Work& work) {
    if (work.target.is_small(work.kernel) || work.collides()) return std::nullopt;
    std::optional<PlainProducts> found =
        find_plain_products({work.kernel, work.accesses, work.target, tuning.products.rows, true});
    if (!found || !holds(found->rows.size >= tuning.products.least_rows) ||
        !holds(found->columns.size >= tuning.products.least_columns) ||
        !holds(found->depth.size >= tuning.products.least_depth))
        return std::nullopt;
    return found;
}

/// How the work is dealt out. A *job* is one part of the depth of one block.
struct Jobs {
    PackedLayout layout;
    Size block_rows;
    Size parts;
    Size terms_a_part;
    Size count;
    Size per_task;
    bool is_split = false;
};

/// How a sum is split depends on sizes alone, so results do not vary with the number of cores.
Jobs deal(const PlainProducts& found, const Target& target) {
    const Tuning::Products& numbers = tuning.products;
    Tracer& tracer = target.tracer;
    const int columns = static_cast<int>(
        size_class(found.columns.size, PackedLayout::column_multiple, numbers.columns));
    const Size rows = found.rows.size;
    const Size strips = target.points(found.batch) * ceil_div(found.columns.size, columns);
    const Size steps = ceil_div(found.depth.size, numbers.depth);
    const Size parts =
        min(tracer.size(numbers.split_tasks) / (strips * ceil_div(rows, numbers.rows)),
            steps / numbers.least_steps);

    Jobs jobs{.layout = {numbers.rows, columns, numbers.depth, numbers.run},
              .is_split = holds(parts > 1)};
    const Size steps_a_part = jobs.is_split ? ceil_div(steps, parts) : steps;
    jobs.parts = ceil_div(steps, steps_a_part);
    jobs.terms_a_part = steps_a_part * numbers.depth;
    const Size tasks = tracer.size(std::int64_t{target.limits.processors} * numbers.tasks_a_core);
    const Size blocks_down =
        max(ceil_div(rows, numbers.rows),
            min(ceil_div(tasks, strips * jobs.parts), rows / numbers.least_block_rows));
    jobs.block_rows =
        ceil_div(rows, blocks_down * PackedLayout::row_multiple) * PackedLayout::row_multiple;
    jobs.count = strips * ceil_div(rows, jobs.block_rows) * jobs.parts;
    // The parts of a block stay in their tasks' rooms until the last is done.
    jobs.per_task = jobs.is_split ? tracer.size(1) : ceil_div(jobs.count, tasks);
    return jobs;
}

class ProductWriter {
public:
    ProductWriter(PackingWriter& writer, const PlainProducts& found, const Jobs& jobs,
                  BufferId counters)
        : w_(writer), found_(found), jobs_(jobs), layout_(jobs.layout), counters_(counters) {}

    void write_job(Expression rest) {
        const Expression part = w_.take_digit(rest, w_.size(jobs_.parts.id));
        const Stretch rows =
            w_.take_stretch(rest, found_.rows, w_.size(jobs_.block_rows.id), layout_.rows);
        const Stretch columns =
            w_.take_stretch(rest, found_.columns, w_.index(layout_.columns), layout_.columns);
        for (const Axis& axis : std::views::reverse(found_.batch))
            w_.bind(axis, w_.take_digit(rest, w_.size(axis.extent)));
        const Expression terms = w_.size(jobs_.terms_a_part.id);
        const Expression first = w_.let("first_term", w_.count(part, multiply, terms));
        const Expression end = w_.least(w_.plus(first, terms), w_.size(found_.depth.size.id));
        w_.repeat("term", {.first = first, .end = end, .step = layout_.depth},
                  [&](Expression term) {
                      const Stretch depth =
                          w_.stretch(found_.depth, term, w_.index(layout_.depth), layout_.depth);
                      for (int i = 0; i < std::ssize(found_.products); ++i)
                          w_.multiply(found_.products[i], i, rows, columns, depth,
                                      w_.apply(Op::equal, {term, first}));
                  });
        write_results(rows, columns, jobs_.is_split ? combine_parts(rows, part) : w_.task);
    }

private:
    /// Only the block's last task goes on. Returns the task whose room then has the whole totals.
    Expression combine_parts(const Stretch& rows, Expression part) {
        const Expression parts = w_.size(jobs_.parts.id);
        const Expression first = w_.let("first_task", w_.count(w_.task, subtract, part));
        const Expression arrivals = w_.local("arrivals", {DType::u32});
        w_.add(program::Arrive{
            arrivals, w_.view("counters", DType::u32, w_.array_of(counters_), w_.index(0)), first});
        w_.jump_if(w_.apply(Op::less, {w_.cast(arrivals, DType::i64), parts}),
                   program::Jump::next_pass);
        for (int index = 0; index < std::ssize(found_.products); ++index) {
            const ArrayId whole = w_.totals_of(first, index);
            w_.repeat("other", {.first = w_.index(1), .end = parts}, [&](Expression other) {
                const ArrayId own = w_.totals_of(w_.plus(first, other), index);
                w_.repeat(
                    "i", w_.times(rows.count, layout_.pitch()), {.in_vectors = true},
                    [&](Expression i) {
                        w_.add(program::Store{
                            whole, i, {w_.apply(Op::add, {w_.load(whole, i), w_.load(own, i)})}});
                    });
            });
        }
        return first;
    }

    void write_results(const Stretch& rows, const Stretch& columns, Expression task) {
        std::vector<ArrayId> totals;
        for (int index = 0; index < std::ssize(found_.products); ++index)
            totals.push_back(w_.totals_of(task, index));
        const Pass sinks = w_.sinks(Sink::When::per_row);
        w_.each_place(rows, columns, sinks.values, [&](Expression row, Expression column) {
            for (std::size_t index = 0; index < totals.size(); ++index)
                w_.bind_folded(index,
                               {w_.result(found_.products[index], totals[index], row, column)});
            w_.place_sinks(sinks);
        });
    }

    PackingWriter& w_;
    const PlainProducts& found_;
    const Jobs& jobs_;
    const PackedLayout& layout_;
    BufferId counters_;
};

Launch schedule(const Work& work) {
    const PlainProducts found = find_products(work).value();
    const Jobs jobs = deal(found, work.target);
    const Size tasks = ceil_div(jobs.count, jobs.per_task);
    Launch launch{.blocks = tasks.id,
                  .layout = jobs.is_split ? "packed products, split" : "packed products"};
    BufferId counters = 0;
    if (jobs.is_split) {
        counters = work.target.scratch(tasks * size_of(DType::u32), true);
        launch.arguments.push_back({Argument::Kind::buffer, counters, DType::u8, true});
    }
    PackingWriter::fill(launch, work, {jobs.layout, static_cast<int>(found.products.size())},
                        {jobs.block_rows, jobs.parts, jobs.terms_a_part, jobs.count, jobs.per_task,
                         found.rows.size, found.columns.size, found.depth.size},
                        [&](PackingWriter& writer) {
                            writer.each_job(jobs.count, jobs.per_task, [&](Expression job) {
                                ProductWriter(writer, found, jobs, counters).write_job(job);
                            });
                        });
    return launch;
}

}  // namespace

Strategy packed_products() {
    return {{"packed products", "packed products, split"},
            [](const Work& work) { return find_products(work).has_value(); },
            schedule};
}

}  // namespace gk::plan::cpu
