#include "compiler/plan/schedule/cuda/products/ring.hpp"

#include <algorithm>
#include <bit>

#include "compiler/plan/schedule/cuda/products/alignment.hpp"

namespace gk::plan::cuda {

using namespace ir;
using Count = program::Count::Op;

namespace {

/// Vectors change places by the number of the 128 bytes that they lie in, modulo 8 at most.
constexpr int vectors_a_shift = 8;
constexpr int vectors_a_period = 64;

/// A gather's element keeps the checks of its positions alive. Where its load needs them anyway,
/// it can be that load alone.
std::optional<ValueId> without_kept_checks(const KernelBuilder& b, const Value& value) {
    if (value.kind != ValueKind::after) return std::nullopt;
    const Values needed = needed_for(b.kernel, std::span(value.operands).first(1));
    const auto is_needed = [&](ValueId check) { return std::ranges::binary_search(needed, check); };
    return std::ranges::all_of(value.operands, is_needed) ? std::optional(value.operands[0])
                                                          : std::nullopt;
}

/// A value that is 0 where a condition fails, as one with a `pad` of zeros is.
struct Padded {
    ValueId inside;
    std::optional<ValueId> condition;
};

Padded as_padded(KernelBuilder& b, Padded padded) {
    const Value value = b[padded.inside];
    if (value.kind != ValueKind::apply || value.op != Op::select) return padded;
    const std::optional<Scalar> outside = b.constant_of(value.operands[2]);
    if (!outside || outside->bits != 0) return padded;
    return as_padded(b, {value.operands[1], b.both(padded.condition, value.operands[0])});
}

int threads_a_line(int runs) { return static_cast<int>(std::bit_ceil<unsigned>(runs)); }

}  // namespace

int room_for(const program::TileLayout& layout) {
    using program::tile_alignment;
    return (layout.bytes() + tile_alignment - 1) / tile_alignment * tile_alignment;
}

Ring::Ring(MatrixGrid& grid, MatrixUnit reader, int lag)
    : filled_step(grid.builder.affine(grid.given_index())),
      grid_(grid),
      reader_(reader),
      ahead_(grid.tiling.stages - 1 - lag) {}

Ring::TileId Ring::add(const Factor& factor, DType element, const Stretch& side,
                       const Stretch& depth, bool is_once) {
    int& bytes = is_once ? once_bytes_ : stage_bytes_;
    Tile tile{factor, {element, side.length, depth.length, factor.runs_across}, is_once, bytes};
    const program::TileLayout& layout = tile.layout;
    const int lanes =
        lanes_to_load(grid_.work, factor, element, (factor.runs_across ? side : depth).side);
    const int run_bytes = lanes * size_of(element);
    const int full = layout.line_bytes() / layout.panel_bytes();
    const int rest = layout.line_bytes() % layout.panel_bytes();
    for (const Panels& panels : {Panels{0, full, layout.panel_bytes() / run_bytes, lanes},
                                 Panels{full, rest > 0 ? 1 : 0, rest / run_bytes, lanes}}) {
        for (int before = 0;
             before < panels.count * layout.lines() * threads_a_line(panels.runs_a_line);
             before += grid_.tiling.warps * warp)
            tile.runs.push_back(run_of(tile, side, depth, slot_of(layout, panels, before), lanes));
    }
    const auto known = std::ranges::find_if(tiles_, [&](const Tile& other) {
        return other.layout.element == element && other.layout.lines() == tile.layout.lines() &&
               other.is_once == is_once &&
               std::ranges::equal(other.runs, tile.runs, {}, &Run::enclosed, &Run::enclosed);
    });
    if (known != tiles_.end()) {
        if (!std::ranges::equal(known->runs, tile.runs, {}, &Run::masked, &Run::masked)) {
            for (Run& run : known->runs) run.masked = grid_.keep(run.enclosed);
        }
        tiles_.push_back({factor, tile.layout, is_once, known->offset});
        return tiles_.size() - 1;
    }
    bytes += room_for(tile.layout);
    tiles_.push_back(std::move(tile));
    return tiles_.size() - 1;
}

/// The runs are numbered as they would lie if none changed places, and the threads take them in
/// turns, after so many.
Ring::Slot Ring::slot_of(const program::TileLayout& layout, const Panels& panels, int before) {
    KernelBuilder& b = grid_.builder;
    const auto over = [&](const Affine& x, int divisor) {
        return b.quotient(x, b.tracer.size(divisor));
    };
    const int width = threads_a_line(panels.runs_a_line);
    const int runs_a_vector = vector_bytes / (panels.lanes * size_of(layout.element));
    const int vectors_a_line = layout.panel_bytes() / vector_bytes;
    const int pitch = vectors_a_line * runs_a_vector;

    Slot slot;
    Affine thread = grid_.thread;
    const int left = panels.count * layout.lines() * width - before;
    if (left < grid_.tiling.warps * warp) {
        slot.is_own = b.less(thread, left);
        thread = b.at_most(thread, left - 1);
    }
    Affine within = b.remainder(thread, b.tracer.size(width));
    if (panels.runs_a_line < width) {
        slot.is_own = b.both(slot.is_own, b.less(within, panels.runs_a_line));
        within = b.at_most(within, panels.runs_a_line - 1);
    }
    // What all the threads have in common stays a constant.
    const int earlier = (panels.first * layout.lines() + before / width) * pitch;
    const int period = vectors_a_period * runs_a_vector;
    const Affine near = over(thread, width) * pitch + within + earlier % period;
    const ValueId shift =
        b.apply(Op::bit_and, {b.value(over(near, vectors_a_shift)),
                              b.value(b.fixed((vectors_a_line - 1) * runs_a_vector))});
    const Affine moved = b.affine(b.apply(Op::bit_xor, {b.value(near), shift}));
    slot.offset = (moved + earlier / period * period) * panels.lanes;

    const Affine panel = over(thread + before, width * layout.lines());
    slot.line = over(thread, width) + before / width - panel * layout.lines();
    slot.along = ((panel + panels.first) * pitch + within) * panels.lanes;
    return slot;
}

Ring::Run Ring::run_of(const Tile& tile, const Stretch& side, const Stretch& depth,
                       const Slot& slot, int lanes) {
    KernelBuilder& b = grid_.builder;
    const program::TileLayout& layout = tile.layout;
    Run run{.offset = grid_.keep(b.value(slot.offset))};
    if (slot.is_own) run.is_own = grid_.keep(*slot.is_own);
    const Place across = grid_.run(layout.runs_across ? depth : side, slot.line, 1)[0];
    // Past the side's end are zeros too, since copies would take turns to read its last element.
    // But checks must meet only sums that the product really has.
    const bool repeats_last = grid_.work.accesses.has_position;
    std::vector<std::optional<ValueId>> valid;
    for (const Place& place : grid_.run(layout.runs_across ? side : depth, slot.along, lanes)) {
        const Place& on_side = layout.runs_across ? place : across;
        const Place& in_depth = layout.runs_across ? across : place;
        Copier copy =
            grid_.copier(grid_.with(grid_.with(grid_.of_batch, side.side, on_side.position),
                                    depth.side, in_depth.position),
                         [&](ValueId, const Value& own) { return without_kept_checks(b, own); });
        const ValueId value = grid_.multiplied(copy, tile.factor, layout.element);
        const ValueId zero = b.number(0, b.dtype(value));
        const std::optional<ValueId> is_inside =
            repeats_last ? in_depth.valid : b.both(across.valid, place.valid);
        const Padded padded = as_padded(b, {value, is_inside});
        valid.push_back(padded.condition);
        run.values.push_back(b.cast(padded.inside, layout.element));
        const auto where = [&](std::optional<ValueId> condition) {
            return b.cast(condition ? b.select(*condition, value, zero) : value, layout.element);
        };
        run.masked.push_back(where(in_depth.valid));
        run.enclosed.push_back(where(is_inside));
    }
    if (std::ranges::count(valid, valid[0]) < lanes) {
        run.values = run.masked;
    } else if (valid[0]) {
        run.valid = grid_.keep(*valid[0]);
    }
    grid_.keep(run.values);
    grid_.keep(run.masked);
    return run;
}

const Value* Ring::load_of(const MatrixWriter& writer, const Run& run) {
    const std::vector<Value>& values = writer.block.kernel.values;
    const Value& first = values[writer.renumbered(run.values[0])];
    if (run.values.size() == 1) return first.kind == ValueKind::load ? &first : nullptr;
    const Values& whole = first.operands;
    for (std::size_t i = 0; i < run.values.size(); ++i) {
        const Value& lane = values[writer.renumbered(run.values[i])];
        if (lane.kind != ValueKind::lane || lane.immediate != i || lane.operands != whole)
            return nullptr;
    }
    const Value& load = values[whole[0]];
    return load.lanes == std::ssize(run.values) ? &load : nullptr;
}

FilledTile Ring::tile(MatrixWriter& writer, TileId id, Expression step) const {
    const Tile& own = tiles_[id];
    Expression offset = writer.number(own.offset);
    if (!own.is_once) {
        const Expression stage = writer.count(step, Count::modulo, grid_.tiling.stages);
        offset = writer.count(writer.count(stage, Count::multiply, stage_bytes_), Count::add,
                              once_bytes_ + own.offset);
    }
    return {writer.block.view("tile", own.layout.element, room_, offset), own.layout};
}

bool Ring::is_small(BufferId id) const {
    const Work& work = grid_.work;
    const Buffer& buffer = work.target.plan.buffers[id];
    return holds(work.target.tracer.at(buffer.elements) * size_of(buffer.dtype) <=
                 work.tuning.products.near_bytes);
}

void Ring::fill(MatrixWriter& writer, Expression step, bool is_once, Path path) const {
    BlockWriter& block = writer.block;
    for (TileId id = 0; id < tiles_.size(); ++id) {
        std::optional<ArrayId> to;
        for (const Run& run : tiles_[id].runs) {
            const Value* const load = load_of(writer, run);
            if (tiles_[id].is_once != is_once || (load != nullptr) != (path == Path::copied))
                continue;
            if (!to) to = tile(writer, id, step).array;
            const auto write = [&] {
                if (load == nullptr) {
                    block.store(*to, writer.renumbered(run.offset), writer.renumbered(run.masked));
                    return;
                }
                const Expression is_wanted =
                    run.valid ? writer.place(*run.valid) : block.literal(Scalar::of_bool(true));
                block.add(program::CopyRun{*to, block.array_of(load->immediate),
                                           load->lanes * size_of(load->dtype),
                                           writer.place(run.offset), block.place(load->operands[0]),
                                           is_wanted, is_small(load->immediate)});
            };
            if (run.is_own) {
                block.when(writer.place(*run.is_own), write);
            } else {
                write();
            }
        }
    }
}

ArrayId Ring::start(MatrixWriter& writer, Expression first, Expression end, int least_bytes) {
    BlockWriter& block = writer.block;
    end_ = end;
    room_ = block.shared(
        "room", {DType::u8},
        std::max(once_bytes_ + grid_.tiling.filled_stages() * stage_bytes_, least_bytes),
        program::tile_alignment);
    for (const Tile& own : tiles_) {
        for (const Run& run : own.runs) {
            // The loads that are under way need registers, which a limit would spill.
            if (!own.is_once && load_of(writer, run) == nullptr) block.routine.resident_blocks = 0;
        }
    }
    const auto fill_all = [&](Expression step, bool is_once) {
        for (const Path path : {Path::copied, Path::through_registers})
            fill(writer, step, is_once, path);
    };
    fill_all(first, true);
    block.repeat("ahead", writer.number(ahead_), {.unroll = 1}, [&](Expression ahead) {
        const Expression step = block.let("filled", block.count(first, Count::add, ahead));
        writer.bind(filled_step.terms[0].first, step);
        block.when(block.apply(Op::less, {step, end}), [&] { fill_all(step, false); });
        block.add(program::CloseBatch{});
    });
    return room_;
}

Values Ring::loaded_early(const MatrixWriter& writer) const {
    const Tuning::Products& tuning = grid_.work.tuning.products;
    // The last step loads in vain, which a short ring or a fold's few steps would notice.
    const bool is_long = grid_.tiling.stages > 2 && once_bytes_ == 0;
    if (!is_long || reader_ != MatrixUnit::group || grid_.tiling.columns > tuning.early_columns)
        return {};
    Values values;
    for (const Tile& own : tiles_) {
        for (const Run& run : own.runs) {
            if (!own.is_once && load_of(writer, run) == nullptr)
                std::ranges::copy(writer.renumbered(run.masked), std::back_inserter(values));
        }
    }
    const Kernel& kernel = writer.block.kernel;
    int bytes = 0;
    for (const ValueId id : needed_for(kernel, values)) {
        const Value& value = kernel.values[id];
        if (value.kind == ValueKind::load)
            bytes += std::max(value.lanes * size_of(value.dtype), word_bytes);
    }
    return bytes <= tuning.early_bytes ? values : Values{};
}

/// The barrier says both that this step's tiles are full, and that the stage to be filled is free.
void Ring::step(MatrixWriter& writer, Expression number, const std::function<void()>& work) {
    BlockWriter& block = writer.block;
    const Expression later = block.let("filled", writer.count(number, Count::add, ahead_));
    const Expression is_needed = block.let("is_needed", block.apply(Op::less, {later, end_}));
    const auto fill_later = [&](Path path) {
        block.when(is_needed, [&] { fill(writer, later, false, path); });
    };
    const Values early = loaded_early(writer);
    // Those loads are made even past the end, so they stay at the last step.
    writer.bind(
        filled_step.terms[0].first,
        early.empty()
            ? later
            : block.let("loaded",
                        block.apply(Op::minimum, {later, writer.count(end_, Count::add, -1)})));
    block.add(program::AwaitBatches{ahead_ - 1, reader_});
    block.add(program::Barrier{});
    fill_later(Path::copied);
    block.add(program::CloseBatch{});
    block.hoist_loads(early);
    work();
    fill_later(Path::through_registers);
}

}  // namespace gk::plan::cuda
