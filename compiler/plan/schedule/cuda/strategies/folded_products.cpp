// Folds over a table that a product makes, as in the best match of a query or in attention. A block
// takes some rows, and makes their table a tile of points at a time. The folds take each tile from
// the registers, and so does a second product, so the table is never stored.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numbers>

#include "compiler/plan/schedule/cuda/products/masks.hpp"
#include "compiler/plan/schedule/cuda/products/padded_factors.hpp"
#include "compiler/plan/schedule/cuda/products/results.hpp"
#include "compiler/plan/schedule/cuda/products/row_states.hpp"
#include "compiler/plan/schedule/cuda/products/sums.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"
#include "compiler/plan/schedule/transfers.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;
using program::tile_multiple;
using Count = program::Count::Op;

struct Choice {
    FoldedProducts found;
    /// Its columns are points.
    Tiling tiling;
    /// A tile has all of the depth, so that the rows' factors are loaded just once.
    bool is_whole = true;
    int features = 0;
    /// How many of them the second products' factors have, with any padding, and how many terms the
    /// tables' right factors have.
    Size loaded_features, right_depth;

    [[nodiscard]] int shared_bytes() const {
        int once = 0;
        int stage = 0;
        for (const auto& [result, depth, product] : found.tables) {
            (is_whole ? once : stage) +=
                room_for({product.element, tiling.rows(), tiling.depth, product.left.runs_across});
            stage += room_for(
                {product.element, tiling.columns, tiling.depth, product.right.runs_across});
        }
        for (const auto& [fold, part, product] : found.seconds)
            stage +=
                room_for({product.element, features, tiling.columns, product.right.runs_across});
        return once + tiling.filled_stages() * stage;
    }
};

/// Only a half's matrix instructions take a factor from where sums lie.
MatrixUnit unit_for_second(DType element, const DeviceLimits& limits) {
    return is_half(element) ? unit_for(element, limits) : MatrixUnit::thread;
}

Tiling first_tiling(const Choice& choice, const Work& work) {
    const Tuning::Products::Folded& tuning = work.tuning.products.folded;
    const FoldedProducts& found = choice.found;
    const auto is_slow = [&](const auto& each) {
        return unit_for_second(each.product.element, work.limits) == MatrixUnit::thread;
    };
    if (std::ranges::any_of(found.tables, is_slow) || std::ranges::any_of(found.seconds, is_slow))
        return tuning.threads;
    if (unit_for(found.tables[0].product.element, work.limits) != MatrixUnit::group)
        return tuning.warps;
    const int features = choice.features * static_cast<int>(found.seconds.size());
    if (features > 0 && found.tables.size() > 1)
        return found.seconds.size() > 1 ? tuning.paired_gradient_groups : tuning.gradient_groups;
    if (features == 0 || features > 2 * tuning.few_features) return tuning.groups;
    return features <= tuning.few_features ? tuning.lean_groups : tuning.paired_groups;
}

/// Returns false if no tiles of this depth fit.
bool fit(Choice& choice, const Work& work) {
    const Tuning::Products::Folded& tuning = work.tuning.products.folded;
    const FoldedProducts& found = choice.found;
    Tiling& tiling = choice.tiling;
    const auto is_by_group = [&](const auto& each) {
        return unit_for(each.product.element, work.limits) == MatrixUnit::group;
    };
    const bool has_groups = std::ranges::any_of(found.tables, is_by_group) ||
                            std::ranges::any_of(found.seconds, is_by_group);
    const int least_warps = has_groups ? program::warps_a_group : 1;
    while (tiling.warps > least_warps && (tiling.warps * warp > work.limits.threads_per_block ||
                                          holds(found.rows.size <= tiling.rows() / 2)))
        tiling.warps /= 2;

    int columns = tiling.columns / static_cast<int>(std::bit_ceil(found.tables.size()));
    if (choice.features * std::ssize(found.seconds) > tuning.most_features / 2) columns /= 2;
    for (const FoldedProducts::Second& second : found.seconds) {
        const auto run = settling_run(second.product.element, found.points.size, work.tuning);
        columns = std::min(columns, run.value_or(columns));
    }
    tiling.columns = power_for(found.points.size, tile_multiple, std::max(columns, tile_multiple));

    if (choice.shared_bytes() * tiling.resident_blocks > work.limits.most_shared_bytes ||
        (choice.is_whole && holds(found.points.size <= tiling.columns)))
        tiling.stages = 2;
    while (choice.shared_bytes() > work.limits.most_shared_bytes) {
        if (tiling.columns > tile_multiple) {
            tiling.columns /= 2;
        } else if (tiling.warps > least_warps) {
            tiling.warps /= 2;
        } else {
            return false;
        }
    }
    tiling.has_one_step = choice.is_whole && holds(found.points.size <= tiling.columns);
    if (holds(found.points.size < tiling.columns)) tiling.columns = rounded_up(found.points.size);
    return true;
}

int most_whole_depth(const FoldedProducts& found, const Work& work) {
    const Tuning::Products::Folded& tuning = work.tuning.products.folded;
    const bool is_by_groups = std::ranges::all_of(found.tables, [&](const auto& table) {
        return unit_for(table.product.element, work.limits) == MatrixUnit::group;
    });
    return is_by_groups && found.seconds.empty() ? tuning.most_whole_group_depth
                                                 : tuning.most_whole_depth;
}

std::optional<Choice> choose(const Work& work) {
    const Tuning::Products& tuning = work.tuning.products;
    if (work.target.is_small(work.kernel)) return std::nullopt;
    std::optional<FoldedProducts> found = find_folded_products(search_in(work));
    if (!found || std::ssize(found->tables) > tuning.most_products ||
        work.state_bytes > tuning.folded.most_row_bytes ||
        !holds(found->rows.size >= tuning.least_side) ||
        !holds(found->points.size >= tile_multiple))
        return std::nullopt;
    Choice choice{std::move(*found)};
    int feature_bytes = 0;
    for (const FoldedProducts::Second& second : choice.found.seconds)
        feature_bytes += std::min(size_of(second.product.element), word_bytes);
    const Size features = choice.found.features.size;
    if (!holds(features * feature_bytes <= tuning.folded.most_features * size_of(DType::f16)))
        return std::nullopt;
    if (feature_bytes > 0) choice.features = rounded_up(features);
    choice.loaded_features = features;

    choice.tiling = first_tiling(choice, work);
    const Size depth = choice.found.tables[0].depth.size;
    choice.right_depth = depth;
    if (holds(depth <= most_whole_depth(choice.found, work))) {
        Choice whole = choice;
        whole.tiling.depth = rounded_up(depth);
        if (fit(whole, work)) return whole;
    }
    choice.is_whole = false;
    if (feature_bytes > 0 || !fit(choice, work)) return std::nullopt;
    return choice;
}

class FoldedLayout {
public:
    FoldedLayout(const Work& work, const Choice& choice)
        : work_(work),
          choice_(choice),
          found_(choice.found),
          tiling_(choice.tiling),
          row_tiles_(ceil_div(found_.rows.size, tiling_.rows())),
          point_tiles_(ceil_div(found_.points.size, tiling_.columns)),
          split_(split()),
          grid_(work, tiling_, found_.batch, {split_.parts, row_tiles_}),
          b_(grid_.builder),
          // Under a causal mask the last rows have the most work, and so should start first.
          rows_{found_.rows, (b_.fixed(row_tiles_ - 1) - grid_.tile[1]) * tiling_.rows(),
                tiling_.rows()},
          tile_(grid_.given_index()),
          points_{found_.points, b_.affine(tile_) * tiling_.columns, tiling_.columns},
          features_{found_.features, b_.fixed(0), choice.features},
          ring_(grid_, reader(), 0),
          states_(grid_, found_, rows_, points_),
          results_(grid_, split_, grid_.tile[0]) {}

    Launch build() && {
        const Affine first = grid_.tile[0] * split_.steps_a_part;
        first_tile_ = grid_.keep(b_.value(first));
        end_tile_ = grid_.keep(b_.value(b_.at_most(first + split_.steps_a_part, point_tiles_)));
        may_count_ = may_count(grid_, rows_, points_);
        if (may_count_) grid_.keep(*may_count_);
        add_tiles();
        for (int row = 0; row < 2 * tiling_.slabs; ++row) add_row(row);
        const std::string description =
            fmt::format("{} products{}: {} rows by {} points a step, by {}{}",
                        found_.seconds.empty() ? "folded" : "chained",
                        split_.is_split ? ", split" : "", tiling_.rows(), tiling_.columns,
                        plural_of(reader()), may_count_ ? ", skipping masked tiles" : "");
        return results_.last_launch(
            std::move(grid_).finish(description, [&](MatrixWriter& writer) { write(writer); }));
    }

private:
    struct Table {
        Ring::TileId left, right;
        Sums sums;
    };

    struct Second {
        Ring::TileId right;
        Sums sums;
        std::vector<RowStates::Share> shares;  ///< by row
    };

    [[nodiscard]] MatrixUnit reader() const {
        MatrixUnit unit = MatrixUnit::thread;
        for (const auto& table : found_.tables)
            unit = std::max(unit, unit_for(table.product.element, work_.limits));
        for (const auto& second : found_.seconds)
            unit = std::max(unit, unit_for_second(second.product.element, work_.limits));
        return unit;
    }

    [[nodiscard]] Split split() const {
        const Tuning::Products& tuning = work_.tuning.products;
        const bool is_chained = !found_.seconds.empty();
        return split_among_blocks(point_tiles_, work_.target.points(found_.batch) * row_tiles_,
                                  std::int64_t{work_.limits.processors} * tiling_.resident_blocks,
                                  tuning.least_steps,
                                  is_chained ? tuning.folded.least_chained_parts : 2);
    }

    void add_tiles() {
        const Size depth = found_.tables[0].depth.size;
        const Size slices = choice_.is_whole ? b_.tracer.size(1) : ceil_div(depth, tiling_.depth);
        slices_ = grid_.keep(b_.value(b_.fixed(slices)));
        const Stretch points{found_.points,
                             b_.quotient(ring_.filled_step, slices) * tiling_.columns,
                             tiling_.columns};
        const Affine first_term = b_.remainder(ring_.filled_step, slices) * tiling_.depth;
        for (const auto& [result, side, product] : found_.tables) {
            const Stretch terms{side, first_term, tiling_.depth};
            Stretch right_terms = terms;
            right_terms.side.size = choice_.right_depth;
            tables_.push_back(
                {ring_.add(product.left, product.element, rows_, terms, choice_.is_whole),
                 ring_.add(product.right, product.element, points, right_terms),
                 Sums(grid_, product.element, unit_for(product.element, work_.limits),
                      tiling_.columns, settling_run(product.element, depth, work_.tuning))});
        }
        Stretch loaded = features_;
        loaded.side.size = choice_.loaded_features;
        for (const auto& [fold, part, product] : found_.seconds) {
            seconds_.push_back(
                {ring_.add(product.right, product.element, loaded, points),
                 Sums(grid_, product.element, unit_for_second(product.element, work_.limits),
                      choice_.features,
                      settling_run(product.element, found_.points.size, work_.tuning))});
        }
    }

    /// Where the points' work starts or ends as a product of halves, an exact division by what all
    /// points share would be wasted. So would an exact exponential that is then rounded to a half.
    /// Each takes as long as the rest of a softmax.
    [[nodiscard]] Copier::Hook point_hook() const {
        const auto are_of_halves = [](const auto& products) {
            return std::ranges::all_of(
                products, [](const auto& each) { return is_half(each.product.element); });
        };
        if (!(found_.seconds.empty() ? are_of_halves(found_.tables)
                                     : are_of_halves(found_.seconds)))
            return {};
        return [this](ValueId original, const Value& value) -> std::optional<ValueId> {
            if (value.kind != ValueKind::apply || value.math == MathMode::exact)
                return std::nullopt;
            if (value.op == Op::exp && value.dtype == DType::f32 && !found_.seconds.empty()) {
                const ValueId in_bits = b_.apply(
                    Op::multiply, {value.operands[0], b_.number(std::numbers::log2e, value.dtype)});
                return b_.apply(Op::exp2, value.dtype, {in_bits}, MathMode::fast);
            }
            if (value.op != Op::divide) return std::nullopt;
            const ValueKind divisor =
                work_.kernel.values[work_.kernel.values[original].operands[1]].kind;
            if (divisor != ValueKind::argument && divisor != ValueKind::constant)
                return std::nullopt;
            // Unfused, as a quotient is, so that it ties with its maximum.
            const ValueId reciprocal =
                b_.apply(Op::divide, {b_.number(1, value.dtype), value.operands[1]});
            return b_.apply(Op::multiply, value.dtype, {value.operands[0], reciprocal},
                            MathMode::exact);
        };
    }

    void add_row(int number) {
        const Place row = grid_.run(rows_, grid_.own_row(number), 1)[0];
        const Coordinates of_row = grid_.with(grid_.of_batch, found_.rows, row.position);
        std::deque<RowStates::Point> points;
        for (const Place& place : grid_.own_columns(points_)) {
            const int column = static_cast<int>(points.size());
            points.push_back(
                {grid_.copier(grid_.with(of_row, found_.points, place.position), point_hook()),
                 place.valid});
            Copier& copy = points.back().copy;
            for (std::size_t i = 0; i < tables_.size(); ++i) {
                const ValueId entry = grid_.scaled(copy, found_.tables[i].product,
                                                   tables_[i].sums.at({number, column}));
                copy.replace(std::array{found_.tables[i].result}, std::array{entry});
            }
        }
        Copier once = grid_.copier(of_row);
        const RowStates::Row own = states_.add_row(once, points);
        for (std::size_t i = 0; i < seconds_.size(); ++i)
            seconds_[i].shares.push_back(own.shares[i]);
        if (seconds_.empty()) {
            results_.add(of_row, own.states, b_.both(row.valid, b_.less(grid_.own_column(0), 1)));
            return;
        }
        for (int column = 0; const Place& place : grid_.own_columns(features_)) {
            const Coordinates of_feature = grid_.with(of_row, found_.features, place.position);
            Copier copy = grid_.copier(of_feature);
            std::vector<Values> states = own.states;
            for (std::size_t i = 0; i < seconds_.size(); ++i) {
                const auto& [fold, part, product] = found_.seconds[i];
                const ValueId sum = seconds_[i].sums.at({number, column});
                states[fold][part] =
                    grid_.scaled(copy, product, b_.apply(Op::multiply, {sum, states[fold][part]}));
            }
            results_.add(of_feature, states, b_.both(row.valid, place.valid));
            ++column;
        }
    }

    /// The first tile of points that may count, and the one after the last.
    std::pair<Expression, Expression> write_range(MatrixWriter& writer) const {
        BlockWriter& block = writer.block;
        const Expression first = writer.place(first_tile_);
        const Expression end = writer.place(end_tile_);
        if (!may_count_) return {first, end};
        const Expression least = block.let("first", end, program::Local::Role::agreed);
        const Expression most = block.let("end", first, program::Local::Role::agreed);
        block.repeat(
            "tile", {.first = first, .end = end, .advice = {.unroll = 1}}, [&](Expression tile) {
                writer.bind(tile_, tile);
                block.when(writer.place(*may_count_), [&] {
                    block.add(program::Assign{least, block.apply(Op::minimum, {least, tile})});
                    block.add(program::Assign{most, writer.count(tile, Count::add, 1)});
                });
            });
        return {least, most};
    }

    void write_second(MatrixWriter& writer, Second& second, Expression step) const {
        BlockWriter& block = writer.block;
        const Expression any = writer.place(second.shares[0].left[0]);
        const ArrayId left =
            block.declare("factors", block.type(any), tiling_.slabs * tiling_.columns / 2);
        Expressions scalings;
        for (int row = 0; const RowStates::Share& share : second.shares) {
            for (int column = 0; const Expression factor : writer.place(share.left)) {
                const int index = program::SumPlace{row, column++}.index(tiling_.columns);
                block.add(program::Store{left, writer.number(index), {factor}});
            }
            if (share.scaling) scalings.push_back(writer.place(*share.scaling));
            ++row;
        }
        if (!scalings.empty()) second.sums.scale(writer, scalings);
        second.sums.add(writer, left, ring_.tile(writer, second.right, step));
    }

    void write_folds(MatrixWriter& writer, Expression tile) {
        for (const Table& table : tables_) table.sums.bind(writer);
        states_.apply_masks(writer);
        for (Second& second : seconds_) write_second(writer, second, tile);
        states_.advance(writer);
    }

    void write_whole_tile(MatrixWriter& writer, Expression tile) {
        ring_.step(writer, tile, [&] {
            for (auto& [left, right, sums] : tables_)
                sums.start(writer, ring_.tile(writer, left, tile), ring_.tile(writer, right, tile));
            write_folds(writer, tile);
        });
    }

    void write_sliced_tile(MatrixWriter& writer, Expression tile) {
        BlockWriter& block = writer.block;
        const Expression slices = writer.place(slices_);
        const Expression first = block.let("first", block.count(tile, Count::multiply, slices));
        const Expression end = block.count(first, Count::add, slices);
        for (Table& table : tables_) table.sums.declare(writer);
        block.repeat("step", {.first = first, .end = end, .advice = {.unroll = 1}},
                     [&](Expression step) {
                         ring_.step(writer, step, [&] {
                             for (auto& [left, right, sums] : tables_)
                                 sums.add(writer, ring_.tile(writer, left, step),
                                          ring_.tile(writer, right, step));
                         });
                     });
        write_folds(writer, tile);
    }

    void write(MatrixWriter& writer) {
        BlockWriter& block = writer.block;
        const auto [first, end] = write_range(writer);
        const Expression slices = writer.place(slices_);
        ring_.start(writer, block.let("first", block.count(first, Count::multiply, slices)),
                    block.let("end", block.count(end, Count::multiply, slices)));
        states_.declare(writer);
        for (Second& second : seconds_) second.sums.declare(writer);
        block.repeat("tile", {.first = first, .end = end, .advice = {.unroll = 1}},
                     [&](Expression tile) {
                         writer.bind(tile_, tile);
                         if (choice_.is_whole) {
                             write_whole_tile(writer, tile);
                         } else {
                             write_sliced_tile(writer, tile);
                         }
                     });
        // Where a mask left no step, the rows' tiles are still on their way.
        block.add(program::AwaitBatches{});
        for (const Second& second : seconds_) second.sums.bind(writer);
        writer.place_sinks();
    }

    const Work& work_;
    const Choice& choice_;
    const FoldedProducts& found_;
    const Tiling& tiling_;
    Size row_tiles_, point_tiles_;
    Split split_;
    MatrixGrid grid_;
    KernelBuilder& b_;
    Stretch rows_;
    ValueId tile_;  ///< the number of the tile of points at hand
    Stretch points_, features_;
    Ring ring_;
    RowStates states_;
    Results results_;
    std::vector<Table> tables_;
    std::vector<Second> seconds_;
    ValueId first_tile_ = 0, end_tile_ = 0;
    ValueId slices_ = 0;  ///< how many steps a tile takes
    std::optional<ValueId> may_count_;
};

Launch schedule(const Work& work) {
    const Choice choice = choose(work).value();
    const PlanMark mark(work.target.plan);
    const std::optional<PaddedFactors> padded = with_padded_factors(work, choice.found);
    if (!padded) return FoldedLayout(work, choice).build();
    const Work aligned(padded->kernel, work.target);
    std::optional<Choice> longer = choose(aligned);
    // The copies' tiles may take more room than those of transposed factors did.
    if (!longer) {
        mark.take_back();
        return FoldedLayout(work, choice).build();
    }
    for (FoldedProducts::Table& table : longer->found.tables) table.depth.size = padded->left_depth;
    longer->right_depth = padded->right_depth;
    longer->loaded_features = padded->features;
    Launch launch = FoldedLayout(aligned, *longer).build();
    if (launch.transfers.empty())
        launch.transfers = transfers_of(padded->kernel, launch, work.target);
    return launch;
}

}  // namespace

Strategy folded_products() {
    return {{"folded products", "folded products, split", "chained products",
             "chained products, split"},
            [](const Work& work) { return choose(work).has_value(); },
            schedule};
}

}  // namespace gk::plan::cuda
