// Matrix products. A block takes a rectangle of the result, and goes through the depth a tile at a
// time. Its sums then pass through shared memory, so that whatever follows the product is a short
// loop with wide loads and stores.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "compiler/plan/schedule/cuda/products/copied_factors.hpp"
#include "compiler/plan/schedule/cuda/products/results.hpp"
#include "compiler/plan/schedule/cuda/products/sums.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"
#include "compiler/plan/schedule/transfers.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;
using program::rows_a_warp;
using program::tile_multiple;
using Count = program::Count::Op;

/// From one line of staged sums to the next. With these gaps, a warp's stores meet every bank.
constexpr int gap_along_columns = 8;
constexpr int gap_along_rows = 4;

struct Choice {
    PlainProducts found;
    MatrixUnit unit = MatrixUnit::thread;
    Tiling tiling;

    [[nodiscard]] DType element() const { return found.products[0].element; }
    [[nodiscard]] int slab_rows() const { return tiling.warps * rows_a_warp; }
    [[nodiscard]] Size blocks(const Work& work) const {
        return work.target.points(found.batch) * ceil_div(found.rows.size, tiling.rows()) *
               ceil_div(found.columns.size, tiling.columns);
    }
    /// Of a part of a split sum.
    [[nodiscard]] int least_steps(const Tuning::Products& tuning) const {
        return is_half(element()) ? tuning.least_half_steps : tuning.least_steps;
    }
    /// For one slab of one product.
    [[nodiscard]] int staged_bytes() const {
        return (slab_rows() + gap_along_rows) * (tiling.columns + gap_along_columns) *
               size_of(found.products[0].sum_type());
    }
    [[nodiscard]] std::int64_t shared_bytes() const {
        const int stage = room_for({element(), tiling.rows(), tiling.depth}) +
                          room_for({element(), tiling.columns, tiling.depth});
        return std::ssize(found.products) * std::max(tiling.stages * stage, staged_bytes());
    }
};

/// A block has many rows, but can do with few columns.
void prefer_many_rows(PlainProducts& found) {
    if (!holds(found.rows.size < min(found.columns.size, program::warps_a_group * rows_a_warp)))
        return;
    std::swap(found.rows, found.columns);
    for (Product& product : found.products) std::swap(product.left, product.right);
}

bool is_worth_tiles(const PlainProducts& found, const Tuning::Products& tuning) {
    const DType element = found.products[0].element;
    const int least_rows = tuning.least_side / 2 + 1;
    return std::ssize(found.products) <= tuning.most_products &&
           std::ranges::count(found.products, element, &Product::element) ==
               std::ssize(found.products) &&
           holds(found.rows.size >= least_rows) &&
           holds(found.columns.size >= tuning.least_columns) &&
           holds(found.depth.size >= tile_multiple);
}

/// Makes the tiles no larger than the product, or than the device allows.
void fit(Choice& choice, const Work& work) {
    Tiling& tiling = choice.tiling;
    const PlainProducts& found = choice.found;
    const int least_warps = choice.unit == MatrixUnit::group ? program::warps_a_group : 1;
    const auto is_too_tall = [&] { return holds(found.rows.size <= tiling.rows() / 2); };
    while (tiling.warps > least_warps &&
           (tiling.warps * warp > work.limits.threads_per_block || is_too_tall())) {
        tiling.warps /= 2;
        tiling.resident_blocks *= 2;
    }
    if (tiling.slabs > 1 && is_too_tall()) tiling.slabs /= 2;
    const int most_columns =
        tiling.columns / static_cast<int>(std::bit_ceil(found.products.size()));
    tiling.columns =
        power_for(found.columns.size, tile_multiple, std::max(most_columns, tile_multiple));
    tiling.depth = power_for(found.depth.size, tile_multiple, tiling.depth);
    if (holds(found.depth.size <= tiling.depth)) tiling.stages = 2;
    while (choice.shared_bytes() > work.limits.most_shared_bytes) {
        if (tiling.stages > 2) {
            --tiling.stages;
        } else {
            (tiling.columns > tiling.depth ? tiling.columns : tiling.depth) /= 2;
        }
    }
}

/// Makes the tiles smaller while most of the device would idle, even with the sums split.
void spread_out(Choice& choice, const Work& work) {
    const Tuning::Products& tuning = work.tuning.products;
    Tiling& tiling = choice.tiling;
    const int least_warps = choice.unit == MatrixUnit::group ? program::warps_a_group : 1;
    const Size parts =
        max(choice.found.depth.size / (tiling.depth * choice.least_steps(tuning)), 1);
    while (holds(choice.blocks(work) * parts * tuning.idling_fraction <= work.limits.processors)) {
        if (tiling.slabs > 1) {
            tiling.slabs /= 2;
        } else if (tiling.columns > tuning.least_side) {
            tiling.columns /= 2;
        } else if (tiling.warps > least_warps && tiling.rows() > tuning.least_side) {
            tiling.warps /= 2;
        } else {
            return;
        }
    }
}

/// A lone tile along a side is only as long as it must be. Measured on an H200: gram of 33 columns
/// takes 531 us so, and 792 in a tile of 64 by 64.
void trim(Choice& choice, const Work& work) {
    Tiling& tiling = choice.tiling;
    const PlainProducts& found = choice.found;
    // Groups lose by it. Measured: mel_bands of `bf16` takes 320 us with 80 columns, and 241 with
    // 128.
    if (choice.unit == MatrixUnit::group) return;
    if (holds(found.columns.size < tiling.columns)) tiling.columns = rounded_up(found.columns.size);
    // A warp with one slab reads more of the tiles for each sum, so only a few may take that on.
    const int most_warps = std::min(program::warps_a_group, work.limits.threads_per_block / warp);
    if (!holds(found.rows.size <= std::min(tiling.rows() - rows_a_warp, most_warps * rows_a_warp)))
        return;
    tiling.warps = rounded_up(found.rows.size) / rows_a_warp;
    tiling.slabs = 1;
}

/// Whether narrower tiles end sooner than the chosen ones, by leaving less of the last ones empty.
bool saves_a_wave(const Choice& wide, const Tiling& tiling, const Work& work) {
    const auto waves = [&](const Choice& choice) {
        return ceil_div(choice.blocks(work),
                        work.limits.processors * choice.tiling.resident_blocks);
    };
    const int share = work.tuning.products.wide_gain_fraction;
    return holds(waves({wide.found, wide.unit, tiling}) * share < waves(wide) * (share - 1));
}

std::optional<Choice> choose(const Work& work) {
    const Tuning::Products& tuning = work.tuning.products;
    if (work.target.is_small(work.kernel)) return std::nullopt;
    std::optional<PlainProducts> found = find_plain_products(search_in(work));
    if (!found) return std::nullopt;
    prefer_many_rows(*found);
    if (!is_worth_tiles(*found, tuning)) return std::nullopt;
    Choice choice{std::move(*found)};
    const DType element = choice.element();
    choice.unit = unit_for(element, work.limits);
    if (choice.unit == MatrixUnit::group) {
        choice.tiling = tuning.wide_groups;
        if (holds(choice.found.columns.size <= tuning.groups.columns) ||
            holds(choice.found.depth.size < tuning.least_wide_depth) ||
            settling_run(element, choice.found.depth.size, work.tuning) ||
            holds(choice.blocks(work) * tuning.wide_filling < work.limits.processors) ||
            saves_a_wave(choice, tuning.groups, work))
            choice.tiling = tuning.groups;
    } else if (element == DType::f64) {
        choice.tiling = tuning.doubles;
    } else {
        choice.tiling =
            is_half(element) && choice.unit == MatrixUnit::warp ? tuning.warps : tuning.threads;
    }
    fit(choice, work);
    spread_out(choice, work);
    trim(choice, work);
    return choice;
}

class ProductLayout {
public:
    ProductLayout(const Work& work, const Choice& choice)
        : work_(work),
          choice_(choice),
          found_(choice.found),
          tiling_(choice.tiling),
          steps_(ceil_div(found_.depth.size, tiling_.depth)),
          split_(split_among_blocks(steps_, choice.blocks(work),
                                    std::int64_t{work.limits.processors} * tiling_.resident_blocks,
                                    choice.least_steps(work.tuning.products), 2)),
          band_(band()),
          grid_(work, tiling_, found_.batch,
                {split_.parts, ceil_div(found_.rows.size, tiling_.rows()) / band_,
                 ceil_div(found_.columns.size, tiling_.columns), band_}),
          b_(grid_.builder),
          rows_{found_.rows, (grid_.tile[1] * band_ + grid_.tile[3]) * tiling_.rows(),
                tiling_.rows()},
          columns_{found_.columns, grid_.tile[2] * tiling_.columns, tiling_.columns},
          run_(settling_run(
              choice.element(),
              is_half(choice.element()) ? split_.steps_a_part * tiling_.depth : found_.depth.size,
              work.tuning)),
          lag_(choice.unit == MatrixUnit::group && !run_ && tiling_.stages > 3 ? 1 : 0),
          ring_(grid_, choice.unit, lag_),
          results_(grid_, split_, grid_.tile[0]) {}

    Launch build() && {
        const Affine first = grid_.tile[0] * split_.steps_a_part;
        first_step_ = grid_.keep(b_.value(first));
        end_step_ = grid_.keep(b_.value(b_.at_most(first + split_.steps_a_part, steps_)));
        const Stretch depth{found_.depth, ring_.filled_step * tiling_.depth, tiling_.depth};
        for (const Product& product : found_.products) {
            parts_.push_back({ring_.add(product.left, product.element, rows_, depth),
                              ring_.add(product.right, product.element, columns_, depth),
                              Sums(grid_, product.element, choice_.unit, tiling_.columns, run_),
                              static_cast<BufferId>(work_.target.plan.buffers.size())});
            work_.target.plan.buffers.push_back(
                {Buffer::Kind::tile, product.sum_type(), work_.target.tracer.size(0).id});
        }
        add_results();
        const std::string description =
            fmt::format("tiled products{}: {} rows by {} columns a block, {} terms a step, by {}",
                        split_.is_split ? ", split" : "", tiling_.rows(), tiling_.columns,
                        tiling_.depth, plural_of(choice_.unit));
        return results_.last_launch(
            std::move(grid_).finish(description, [&](MatrixWriter& writer) { write(writer); }));
    }

private:
    struct Part {
        Ring::TileId left, right;
        Sums sums;
        BufferId staged;
    };

    /// Blocks go down so many tiles of rows before they go on to the next columns, so that those
    /// that run together share more of their factors in the L2 cache. It divides their count.
    [[nodiscard]] Size band() const {
        const Size tiles = ceil_div(found_.rows.size, tiling_.rows());
        const Size power =
            work_.target.tracer.apply(Op::bit_and, DType::i64, std::array{tiles, -tiles});
        return min(power, work_.tuning.products.band);
    }

    [[nodiscard]] bool stores_along_rows() const {
        return std::ranges::any_of(work_.accesses.all, [&](const Access& access) {
            return access.is_store && access.runs_along(found_.rows.axes.back());
        });
    }

    /// In each round, a thread takes a run of neighbours from the slab that is staged.
    void add_results() {
        const bool along_rows = stores_along_rows();
        const int length = along_rows ? choice_.slab_rows() : tiling_.columns;
        const int pitch = length + (along_rows ? gap_along_rows : gap_along_columns);
        row_pitch_ = along_rows ? 1 : pitch;
        column_pitch_ = along_rows ? pitch : 1;
        own_offset_ = grid_.keep(
            b_.value(grid_.own_row(0) * row_pitch_ + grid_.own_column(0) * column_pitch_));

        int widest = size_of(DType::f16);
        for (const Access& access : work_.accesses.all)
            widest = std::max(widest, access.is_store ? access.bytes : 0);
        const int lanes = dividing_lanes((along_rows ? found_.rows : found_.columns).size,
                                         vector_bytes / (split_.is_split ? word_bytes : widest));
        const int threads = tiling_.warps * warp;
        rounds_ = choice_.slab_rows() * tiling_.columns / lanes / threads;
        slab_ = grid_.given_index();
        round_ = grid_.given_index();
        const Affine number = b_.affine(round_) * threads + grid_.thread;
        const Affine line = b_.quotient(number, b_.tracer.size(length / lanes));
        const Affine first = number * lanes - line * length;
        const Affine above = b_.affine(slab_) * choice_.slab_rows();
        const std::vector<Place> rows =
            along_rows ? grid_.run(rows_, above + first, lanes) : grid_.run(rows_, above + line, 1);
        const std::vector<Place> columns =
            along_rows ? grid_.run(columns_, line, 1) : grid_.run(columns_, first, lanes);
        for (int lane = 0; lane < lanes; ++lane) {
            const Place& row = rows[lane % rows.size()];
            const Place& column = columns[lane % columns.size()];
            const Coordinates place =
                grid_.with(grid_.with(grid_.of_batch, found_.rows, row.position), found_.columns,
                           column.position);
            Copier copy = grid_.copier(place);
            std::vector<Values> states;
            for (const Product& product : found_.products) {
                const ValueId sum = b_.load(parts_[states.size()].staged, product.sum_type(),
                                            line * pitch + first + lane);
                states.push_back({grid_.scaled(copy, product, sum)});
            }
            results_.add(place, states, b_.both(row.valid, column.valid));
        }
    }

    void stage(MatrixWriter& writer, const Part& part, int slab) const {
        const Expression own = writer.place(own_offset_);
        const int lanes = column_pitch_ == 1 ? 2 : 1;
        for (int half = 0; half < 2; ++half) {
            for (int column = 0; column < tiling_.columns / program::quad; column += lanes) {
                Expressions sums;
                for (int lane = 0; lane < lanes; ++lane)
                    sums.push_back(writer.place(part.sums.at({2 * slab + half, column + lane})));
                const program::SumPlace place{half, column};
                const int offset = place.row_offset(tiling_.warps) * row_pitch_ +
                                   place.column_offset() * column_pitch_;
                writer.block.add(program::Store{writer.block.array_of(part.staged),
                                                writer.count(own, Count::add, offset), sums});
            }
        }
    }

    void write_results(MatrixWriter& writer, Expression slab) const {
        BlockWriter& block = writer.block;
        writer.bind(slab_, slab);
        block.add(program::Barrier{});
        for (int own = 0; own < tiling_.slabs; ++own) {
            block.when(block.apply(Op::equal, {slab, writer.number(own)}), [&] {
                for (const Part& part : parts_) stage(writer, part, own);
            });
        }
        block.add(program::Barrier{});
        block.repeat("round", writer.number(rounds_),
                     {.unroll = work_.tuning.products.result_unrolling}, [&](Expression round) {
                         writer.bind(round_, round);
                         writer.place_sinks();
                     });
    }

    void write(MatrixWriter& writer) {
        BlockWriter& block = writer.block;
        const Expression first = writer.place(first_step_);
        const Expression end = writer.place(end_step_);
        const int staged_bytes = choice_.staged_bytes();
        const ArrayId room =
            ring_.start(writer, first, end, staged_bytes * static_cast<int>(parts_.size()));
        for (Part& part : parts_) part.sums.declare(writer);
        block.repeat("step", {.first = first, .end = end, .advice = {.unroll = 1}},
                     [&](Expression step) {
                         ring_.step(writer, step, [&] {
                             for (Part& part : parts_) {
                                 part.sums.add(writer, ring_.tile(writer, part.left, step),
                                               ring_.tile(writer, part.right, step), lag_);
                             }
                         });
                     });
        for (int offset = 0; const Part& part : parts_) {
            part.sums.bind(writer);
            block.bind_array(part.staged, block.view("staged", found_.products[0].sum_type(), room,
                                                     writer.number(offset)));
            offset += staged_bytes;
        }
        block.repeat("slab", writer.number(tiling_.slabs), {.unroll = 1},
                     [&](Expression slab) { write_results(writer, slab); });
    }

    const Work& work_;
    const Choice& choice_;
    const PlainProducts& found_;
    const Tiling& tiling_;
    Size steps_;
    Split split_;
    Size band_;
    MatrixGrid grid_;
    KernelBuilder& b_;
    Stretch rows_, columns_;
    std::optional<int> run_;
    int lag_;
    Ring ring_;
    Results results_;
    std::vector<Part> parts_;
    ValueId first_step_ = 0, end_step_ = 0;

    // Of the staged sums.
    int row_pitch_ = 0, column_pitch_ = 0;
    int rounds_ = 0;
    ValueId own_offset_ = 0, slab_ = 0, round_ = 0;
};

Launch schedule(const Work& work) {
    const Choice choice = choose(work).value();
    const std::optional<Kernel> copied = with_copied_factors(work, choice.found);
    if (!copied) return ProductLayout(work, choice).build();
    const Work aligned(*copied, work.target);
    Launch launch = ProductLayout(aligned, choose(aligned).value()).build();
    if (launch.transfers.empty()) launch.transfers = transfers_of(*copied, launch, work.target);
    return launch;
}

}  // namespace

Strategy tiled_products() {
    return {{"tiled products", "tiled products, split"},
            [](const Work& work) { return choose(work).has_value(); },
            schedule};
}

}  // namespace gk::plan::cuda
