// Matrix products. A task takes blocks of the result in turn, and goes through each one's depth in
// steps. It packs a step's factors, with any work on them, into a room that stays in the cache, and
// multiplies them there. Whatever follows the product takes the block's totals.
#include <algorithm>
#include <functional>
#include <ranges>

#include "compiler/plan/schedule/cpu/strategies.hpp"
#include "compiler/plan/schedule/placer.hpp"
#include "compiler/plan/schedule/product_structure.hpp"

namespace gk::plan::cpu {
namespace {

using namespace ir;
using program::PackedLayout;
using enum program::Count::Op;

static_assert(tuning.products.rows % PackedLayout::row_multiple == 0);

std::optional<PlainProducts> find_products(const Work& work) {
    if (work.target.is_small(work.kernel) || work.collides()) return std::nullopt;
    std::optional<PlainProducts> found =
        find_plain_products({work.kernel, work.accesses, work.target, tuning.products.rows});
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
    ProductWriter(const Work& work, PlainProducts found)
        : work_(work),
          found_(std::move(found)),
          jobs_(deal(found_, work.target)),
          layout_(jobs_.layout),
          kernel_(work.kernel) {}

    Launch build() && {
        const Target& target = work_.target;
        const Size tasks = ceil_div(jobs_.count, jobs_.per_task);
        Launch launch{.blocks = tasks.id,
                      .layout = jobs_.is_split ? "packed products, split" : "packed products"};
        rooms_ = target.scratch(tasks * room_bytes());
        launch.arguments.push_back({Argument::Kind::buffer, rooms_, DType::u8, true});
        if (jobs_.is_split) {
            counters_ = target.scratch(tasks * size_of(DType::u32), true);
            launch.arguments.push_back({Argument::Kind::buffer, counters_, DType::u8, true});
        }
        pass_operands(launch, kernel_, target, add_sizes());
        p_.emplace(kernel_, launch, target);
        write_task();
        launch.routine = p_->finish();
        return launch;
    }

private:
    /// A block's stretch of a side.
    struct Stretch {
        const Side& side;
        Expression first{}, count{};
        /// Where the side has several axes: each one's coordinates, which spares divisions.
        std::vector<ArrayId> coordinates;
    };

    using Body = std::function<void(Expression line, Expression lane)>;

    // A room has the totals of each product, and then one pair of factors.

    [[nodiscard]] int totals_bytes() const {
        return layout_.rows * layout_.pitch() * size_of(DType::f64);
    }
    [[nodiscard]] int left_start() const {
        return static_cast<int>(found_.products.size()) * totals_bytes();
    }
    [[nodiscard]] int right_start() const {
        return left_start() + layout_.left_elements() * size_of(DType::f64);
    }
    [[nodiscard]] int room_bytes() const {
        return right_start() + layout_.depth * layout_.pitch() * size_of(DType::f64);
    }

    /// Makes arguments of the sizes that the statements need.
    Values add_sizes() {
        std::vector sizes{jobs_.block_rows,    jobs_.parts,      jobs_.terms_a_part,
                          jobs_.count,         jobs_.per_task,   found_.rows.size,
                          found_.columns.size, found_.depth.size};
        for (const auto* axes : {&kernel_.parallel, &kernel_.inner})
            std::ranges::copy(extents_of(work_.target.tracer, *axes), std::back_inserter(sizes));
        Values arguments;
        for (const Size size : sizes) {
            const Value argument{ValueKind::argument, DType::i64, {}, size.id};
            const ValueId id = std::ranges::find(kernel_.values, argument) - kernel_.values.begin();
            if (id == kernel_.values.size()) kernel_.values.push_back(argument);
            arguments.push_back(sizes_[size.id] = id);
        }
        return arguments;
    }

    Expression size(ExprId id) { return p_->place(sizes_.at(id)); }
    Expression number(std::int64_t value) { return p_->number(value, DType::i64); }
    Expression plus(Expression a, Expression b) { return p_->count(a, add, b); }
    Expression times(Expression a, std::int64_t b) { return p_->count(a, multiply, number(b)); }
    Expression least(Expression a, Expression b) { return p_->apply(Op::minimum, {a, b}); }

    /// Returns the remainder of `rest` by `count`, and leaves the quotient in it.
    Expression take_digit(Expression& rest, Expression count) {
        const Expression digit = p_->let("digit", p_->count(rest, modulo, count));
        rest = p_->let("rest", p_->count(rest, divide, count));
        return digit;
    }

    ArrayId in_room(std::string_view stem, DType type, Expression task, int offset) {
        return p_->view(stem, type, p_->array_of(rooms_),
                        plus(times(task, room_bytes()), number(offset)));
    }

    ArrayId totals_of(Expression task, std::size_t product) {
        return in_room("totals", DType::f64, task, static_cast<int>(product) * totals_bytes());
    }

    Stretch stretch(const Side& side, Expression first, Expression length, int capacity) {
        Stretch own{side, p_->let("first", first)};
        own.count =
            p_->let("count", least(p_->count(size(side.size.id), subtract, own.first), length));
        if (side.axes.size() == 1) return own;
        for (std::size_t i = 0; i < side.axes.size(); ++i)
            own.coordinates.push_back(p_->declare("coordinates", {DType::i64}, capacity));
        p_->repeat("i", own.count, {}, [&](Expression i) {
            Expression rest = plus(own.first, i);
            for (std::size_t axis = side.axes.size(); axis-- > 0;)
                p_->add(program::Store{
                    own.coordinates[axis], i, {take_digit(rest, size(side.axes[axis].extent))}});
        });
        return own;
    }

    /// Takes the block's number along the side from `rest`.
    Stretch take_stretch(Expression& rest, const Side& side, Expression length, int capacity) {
        const Expression blocks =
            p_->count(plus(size(side.size.id), plus(length, number(-1))), divide, length);
        return stretch(side, p_->count(take_digit(rest, blocks), multiply, length), length,
                       capacity);
    }

    void bind(const Stretch& own, Expression i) {
        for (std::size_t axis = 0; axis < own.side.axes.size(); ++axis) {
            p_->bind(own.side.axes[axis],
                     own.coordinates.empty()
                         ? plus(own.first, i)
                         : p_->let("coordinate", p_->load(own.coordinates[axis], i)));
        }
    }

    /// Over a rectangle, with its axes bound. `needed` is placed as early as it can be.
    void each_place(const Stretch& lines, const Stretch& lanes, const Values& needed,
                    const Body& body) {
        p_->repeat("line", lines.count, {}, [&](Expression line) {
            bind(lines, line);
            p_->hoist(needed);
            p_->repeat("lane", lanes.count, {.in_vectors = work_.may_use_vectors()},
                       [&](Expression lane) {
                           bind(lanes, lane);
                           body(line, lane);
                       });
        });
    }

    /// The steps are those in `packed`. The loops follow the factor's loads.
    void pack(const Factor& factor, ArrayId packed, const Stretch& side, int side_step,
              const Stretch& depth, int term_step) {
        const auto store = [&](Expression i, Expression term) {
            const Expressions parts = p_->place(factor.parts);
            Expression value = parts[0];
            for (const Expression part : std::span(parts).subspan(1))
                value = p_->apply(Op::multiply, {value, part});
            p_->add(
                program::Store{packed, plus(times(i, side_step), times(term, term_step)), {value}});
        };
        if (factor.runs_across) {
            each_place(depth, side, factor.parts,
                       [&](Expression term, Expression i) { store(i, term); });
        } else {
            each_place(side, depth, factor.parts, store);
        }
    }

    void write_step(const Stretch& rows, const Stretch& columns, Expression term,
                    Expression is_first) {
        p_->jump_if(p_->make({DType::boolean},
                             program::MustStop{times(p_->count(rows.count, multiply, columns.count),
                                                     layout_.depth)}),
                    program::Jump::leave_routine);
        const Stretch depth = stretch(found_.depth, term, number(layout_.depth), layout_.depth);
        for (std::size_t index = 0; index < found_.products.size(); ++index) {
            const Product& product = found_.products[index];
            PackedLayout layout = layout_;
            layout.left_runs_across = product.left.runs_across;
            const ArrayId left = in_room("left", product.sum_type(), task_, left_start());
            const ArrayId right = in_room("right", product.sum_type(), task_, right_start());
            pack(product.left, left, rows, layout.left_row_step(), depth, layout.left_term_step());
            pack(product.right, right, columns, 1, depth, layout.pitch());
            p_->add(program::MultiplyPacked{totals_of(task_, index), left, right, layout,
                                            rows.count, columns.count, depth.count, is_first});
        }
    }

    /// Only the block's last task goes on. Returns the task whose room then has the whole totals.
    Expression combine_parts(const Stretch& rows, Expression part) {
        const Expression parts = size(jobs_.parts.id);
        const Expression first = p_->let("first_task", p_->count(task_, subtract, part));
        const Expression arrivals = p_->local("arrivals", {DType::u32});
        p_->add(program::Arrive{
            arrivals, p_->view("counters", DType::u32, p_->array_of(counters_), number(0)), first});
        p_->jump_if(p_->apply(Op::less, {p_->cast(arrivals, DType::i64), parts}),
                    program::Jump::next_pass);
        for (std::size_t index = 0; index < found_.products.size(); ++index) {
            const ArrayId whole = totals_of(first, index);
            p_->repeat("other", {.first = number(1), .end = parts}, [&](Expression other) {
                const ArrayId own = totals_of(plus(first, other), index);
                p_->repeat("i", times(rows.count, layout_.pitch()), {.in_vectors = true},
                           [&](Expression i) {
                               p_->add(program::Store{
                                   whole,
                                   i,
                                   {p_->apply(Op::add, {p_->load(whole, i), p_->load(own, i)})}});
                           });
            });
        }
        return first;
    }

    void write_results(const Stretch& rows, const Stretch& columns, Expression task) {
        std::vector<ArrayId> totals;
        for (std::size_t index = 0; index < found_.products.size(); ++index)
            totals.push_back(totals_of(task, index));
        const Pass sinks = p_->sinks(Sink::When::per_row);
        each_place(rows, columns, sinks.values, [&](Expression row, Expression column) {
            for (std::size_t index = 0; index < totals.size(); ++index) {
                const Product& product = found_.products[index];
                Expression sum = p_->load(totals[index], plus(times(row, layout_.pitch()), column));
                for (const auto& [op, by] : std::views::reverse(product.scalings))
                    sum = p_->apply(op, {sum, p_->cast(p_->place(by), DType::f64)});
                p_->bind_folded(index, {p_->let("sum", p_->cast(sum, product.sum_type()))});
            }
            p_->place_sinks(sinks);
        });
    }

    void write_job(Expression rest) {
        const Expression part = take_digit(rest, size(jobs_.parts.id));
        const Stretch rows =
            take_stretch(rest, found_.rows, size(jobs_.block_rows.id), layout_.rows);
        const Stretch columns =
            take_stretch(rest, found_.columns, number(layout_.columns), layout_.columns);
        for (const Axis& axis : std::views::reverse(found_.batch))
            p_->bind(axis, take_digit(rest, size(axis.extent)));
        const Expression terms = size(jobs_.terms_a_part.id);
        const Expression first = p_->let("first_term", p_->count(part, multiply, terms));
        const Expression end = least(plus(first, terms), size(found_.depth.size.id));
        p_->repeat("term", {.first = first, .end = end, .step = layout_.depth},
                   [&](Expression term) {
                       write_step(rows, columns, term, p_->apply(Op::equal, {term, first}));
                   });
        write_results(rows, columns, jobs_.is_split ? combine_parts(rows, part) : task_);
    }

    void write_task() {
        task_ = p_->coordinate(program::Coordinate::block);
        const Expression per_task = size(jobs_.per_task.id);
        const Expression first = p_->let("first_job", p_->count(task_, multiply, per_task));
        p_->repeat("job",
                   {.first = first, .end = least(plus(first, per_task), size(jobs_.count.id))},
                   [&](Expression job) { write_job(job); });
    }

    const Work& work_;
    const PlainProducts found_;
    const Jobs jobs_;
    const PackedLayout& layout_;
    Kernel kernel_;  ///< the work's, with more arguments
    std::map<ExprId, ValueId> sizes_;
    BufferId rooms_ = 0, counters_ = 0;
    std::optional<Placer> p_;
    Expression task_{};
};

Launch schedule(const Work& work) {
    return ProductWriter(work, find_products(work).value()).build();
}

}  // namespace

Strategy packed_products() {
    return {{"packed products", "packed products, split"},
            [](const Work& work) { return find_products(work).has_value(); },
            schedule};
}

}  // namespace gk::plan::cpu
