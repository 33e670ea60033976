#include "compiler/plan/schedule/cuda/patches.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace gk::plan::cuda {
namespace {

using namespace ir;
using Offset = Stencil::Offset;

int first_tiled_axis(const Stencil& stencil) { return std::max(stencil.first_axis(), 1); }

Size extent_of(int axis, const Stencil& stencil, const Work& work) {
    return work.extent(stencil.kernel.parallel[axis - stencil.first_axis()]);
}

}  // namespace

std::vector<Offset> places_in(const Offset& box) {
    std::vector<Offset> all;
    for (int i = 0; i < volume(box); ++i)
        all.push_back({i / box[2] / box[1], i / box[2] % box[1], i % box[2]});
    return all;
}

Offset moved(Offset place, const Offset& distance) {
    std::ranges::transform(place, distance, place.begin(), std::plus());
    return place;
}

bool Patches::set_passes(const Stencil& stencil, int count) {
    passes = count;
    for (int axis = 0; axis <= last_stencil_axis; ++axis)
        rim[axis] = passes * stencil.reach()[axis];
    const int run = std::min(patch.back(), patch_width);
    rim.back() = (rim.back() + run - 1) / run * run;
    return core(1) > 0 && core(last_stencil_axis) > 0;
}

std::pair<Cell, int> Patches::home_of(Cell cell) const {
    int distance = 0;
    for (int axis = 1; axis <= last_stencil_axis; ++axis) {
        const int own = (cell.second[axis] % patch[axis] + patch[axis]) % patch[axis];
        distance = distance * threads[axis] + (cell.second[axis] - own) / patch[axis];
        cell.second[axis] = own;
    }
    return {cell, distance};
}

std::set<Cell> Patches::borrowed(const Stencil& stencil) const {
    std::set<Cell> cells;
    for (const Offset& place : places_in(patch)) {
        for (const auto& [field, distance, value] : stencil.neighbours) {
            const Cell cell{field, moved(place, distance)};
            if (home_of(cell).first != cell) cells.insert(cell);
        }
    }
    return cells;
}

std::set<Cell> Patches::lent(const Stencil& stencil) const {
    std::set<Cell> cells;
    for (const Cell& cell : borrowed(stencil)) cells.insert(home_of(cell).first);
    return cells;
}

std::string Patches::description(const Stencil& stencil) const {
    const auto shown = [&](const Offset& box) {
        return fmt::join(std::span(box).subspan(first_tiled_axis(stencil)), " x ");
    };
    return fmt::format("{} threads with {} cells each", shown(threads), shown(patch));
}

Shape PatchGrid::count_tiles(const Stencil& stencil, const Work& work, const Patches& patches) {
    Shape counts;
    for (int axis = first_tiled_axis(stencil); axis <= last_stencil_axis; ++axis)
        counts.push_back(ceil_div(extent_of(axis, stencil, work), patches.core(axis)));
    return counts;
}

PatchGrid::PatchGrid(const Stencil& stencil, const Work& work, const Patches& patches, Size parts)
    : grid(work, parts * product(work.target.tracer, count_tiles(stencil, work, patches)),
           volume(patches.threads)),
      stencil_(stencil),
      patches_(patches) {
    KernelBuilder& b = grid.builder;
    Tracer& tracer = b.tracer;
    grid.schedule.resident_blocks = work.tuning.several_passes.resident_blocks;
    Shape counts = count_tiles(stencil, work, patches);
    counts.insert(counts.begin(), parts);
    Shape sides;
    for (int axis = first_tiled_axis(stencil); axis <= last_stencil_axis; ++axis)
        sides.push_back(tracer.size(patches.threads[axis]));
    const Index tile = b.unflatten(grid.block, counts);
    const Index thread = b.unflatten(grid.thread, sides);
    part = tile[0];
    for (int axis = first_tiled_axis(stencil), i = 0; axis <= last_stencil_axis; ++axis, ++i) {
        const Size extent = extent_of(axis, stencil, work);
        const int run = axis == last_stencil_axis
                            ? dividing_lanes(extent, std::min(patches.patch[axis], patch_width))
                            : 1;
        const Size runs = tracer.opaque(extent / run);
        const int core = patches.core(axis) / run;
        for (int place = 0; place < patches.patch[axis]; ++place) {
            const Affine in_core =
                thread[i] * (patches.patch[axis] / run) + (place / run - patches.rim[axis] / run);
            const Affine unwrapped = tile[i + 1] * core + in_core;
            const Affine wrapped = b.remainder(
                unwrapped + ceil_div(tracer.size(patches.rim[axis]), runs) * runs, runs);
            const ValueId is_past_rim = b.apply(Op::bit_not, {b.less(in_core, 0)});
            places_[axis].push_back(
                {{wrapped * run + place % run},
                 b.both(b.both(is_past_rim, b.less(in_core, core)), b.less(unwrapped, runs))});
            b.note_inside(places_[axis].back().coordinates[0], extent);
        }
    }
}

std::size_t PatchGrid::keep(ValueId value) {
    grid.schedule.own.push_back(value);
    return grid.schedule.own.size() - 1;
}

std::size_t PatchGrid::keep_given(std::size_t field) {
    const DType type = stencil_.kernel.values[stencil_.fields[field].next].dtype;
    return keep(grid.builder.add({ValueKind::given, type, {}, grid.schedule.own.size()}));
}

Point PatchGrid::point_at(const Offset& place) {
    Point point;
    for (int axis = first_tiled_axis(stencil_); axis <= last_stencil_axis; ++axis) {
        const Point& along = places_[axis][place[axis]];
        point.coordinates.push_back(along.coordinates[0]);
        point.valid = grid.builder.both(point.valid, along.valid);
    }
    return point;
}

/// A room has a row for each lent cell, with an element for each thread. Threads at a tile's edge
/// read beside their row, which does no harm, so each room has a margin at both ends.
std::map<Cell, Expression> PatchGrid::exchange(BlockWriter& w,
                                               const std::map<Cell, Expression>& own,
                                               bool is_room_free) const {
    const std::set<Cell> lent = patches_.lent(stencil_);
    if (lent.empty()) return {};
    const std::set<Cell> borrowed = patches_.borrowed(stencil_);
    const int threads = volume(patches_.threads);
    int margin = 0;
    for (const Cell& cell : borrowed)
        margin = std::max(margin, std::abs(patches_.home_of(cell).second));
    std::map<std::size_t, int> counts;
    std::map<Cell, int> rows;
    for (const Cell& cell : lent) rows[cell] = counts[cell.first]++;
    std::map<std::size_t, ArrayId> rooms;
    for (const auto& [field, count] : counts)
        rooms[field] = w.shared("lent", {stencil_.kernel.values[stencil_.fields[field].next].dtype},
                                count * threads + 2 * margin);
    const Expression thread = w.cast(w.coordinate(program::Coordinate::thread), DType::i32);
    const auto offset = [&](const Cell& home, int distance) {
        return w.count(thread, program::Count::Op::add,
                       w.number(margin + rows.at(home) * threads + distance, DType::i32));
    };
    if (!is_room_free) w.add(program::Barrier{});
    for (const Cell& cell : lent)
        w.add(program::Store{rooms.at(cell.first), offset(cell, 0), {own.at(cell)}});
    w.add(program::Barrier{});
    std::map<Cell, Expression> others;
    for (const Cell& cell : borrowed) {
        const auto [home, distance] = patches_.home_of(cell);
        others[cell] = w.let("v", w.load(rooms.at(cell.first), offset(home, distance)));
    }
    return others;
}

}  // namespace gk::plan::cuda
