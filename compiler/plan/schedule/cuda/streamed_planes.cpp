// A volume's passes on a GPU. A tile moves along the first axis, and each pass is a *level* that
// follows the one before at the stencil's reach. A level keeps only the planes that it still needs.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/schedule/cuda/patches.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;
using Offset = Stencil::Offset;

class PlaneWriter {
public:
    PlaneWriter(const Stencil& stencil, const Work& work, const Patches& patches)
        : stencil_(stencil),
          patches_(patches),
          reach_(stencil.reach()[0]),
          extent_(work.extent(stencil.kernel.parallel[0])),
          planes_(planes_a_block(work)),
          tile_(stencil, work, patches, ceil_div(extent_, planes_)),
          b_(tile_.grid.builder),
          levels_(patches.passes + 1) {}

    Launch build() && {
        step_ = tile_.keep(
            b_.add({ValueKind::given, b_.kernel.index_type, {}, tile_.grid.schedule.own.size()}));
        steps_ = tile_.keep(b_.argument(planes_ + lead(), b_.kernel.index_type));
        for (const Offset& place : places_in(patches_.patch)) {
            for (int level = 0; level <= patches_.passes; ++level) add_point(level, place);
        }
        std::string description = fmt::format("{}: {} a launch, plane by plane, {}", stencil_layout,
                                              patches_.passes, patches_.description(stencil_));
        return std::move(tile_.grid)
            .finish(std::move(description), false, [&](BlockWriter& w) { write(w); })
            .value();
    }

private:
    /// Each has places among the schedule's own values. The first level only loads.
    struct Level {
        std::map<Cell, std::size_t>
            read;  ///< of the level before, around the plane that this one makes
        std::map<Cell, std::size_t> made;
    };

    [[nodiscard]] Size planes_a_block(const Work& work) const {
        const Tuning::SeveralPasses& tuning = work.tuning.several_passes;
        Tracer& tracer = work.target.tracer;
        const Size tiles = product(tracer, PatchGrid::count_tiles(stencil_, work, patches_));
        const Size wanted = tracer.size(std::int64_t{work.limits.processors} *
                                        tuning.resident_blocks * tuning.plane_waves) /
                            tiles;
        return ceil_div(extent_, max(min(wanted, extent_ / (tuning.planes_a_lead * lead())), 1));
    }

    /// The steps before the first plane is stored. One is for the loads, which are used a step
    /// later.
    [[nodiscard]] int lead() const { return 2 * patches_.rim[0] + 1; }

    /// The plane that the level makes, counted from the block's first.
    Affine plane_of(int level) {
        return b_.affine(tile_.kept(step_)) +
               (-patches_.rim[0] - (level > 0 ? 1 + level * reach_ : 0));
    }

    ValueId read(int level, const Cell& cell) {
        std::map<Cell, std::size_t>& cells = levels_[level].read;
        if (!cells.contains(cell)) cells[cell] = tile_.keep_given(cell.first);
        return tile_.kept(cells.at(cell));
    }

    void add_point(int level, const Offset& place) {
        Point point = tile_.point_at(place);
        const Size extent = b_.tracer.opaque(extent_);
        const Affine plane = tile_.part * planes_ + plane_of(level);
        const Affine wrapped =
            b_.remainder(plane + ceil_div(b_.tracer.size(lead()), extent) * extent, extent);
        b_.note_inside(wrapped, extent_);
        point.coordinates.insert(point.coordinates.begin(), wrapped);
        Copier copy(b_, stencil_.kernel);
        copy.replace(stencil_.kernel.parallel, point.coordinates);
        for (const auto& [field, distance, value] : stencil_.neighbours) {
            if (level > 0)
                copy.replace(Values{value}, Values{read(level, {field, moved(place, distance)})});
        }
        for (std::size_t field = 0; field < stencil_.fields.size(); ++field) {
            const ValueId made =
                copy(level == 0 ? stencil_.fields[field].first : stencil_.fields[field].next);
            levels_[level].made[{field, place}] = tile_.keep(made);
            if (level < patches_.passes) continue;
            const ValueId has_begun = b_.apply(Op::bit_not, {b_.less(plane_of(level), 0)});
            const Sink& store = stencil_.kernel.sinks[field];
            const Sink own{
                .buffer = store.buffer,
                .offset = copy(store.offset),
                .values = {made},
                .guard = b_.both(b_.both(has_begun, b_.less(plane, extent)), point.valid)};
            b_.kernel.sinks.push_back(own);
        }
    }

    /// Variables for the planes that the level keeps from one step to the next.
    std::map<Cell, Expression> declare_planes(BlockWriter& w, int level) const {
        std::map<Cell, Expression> variables;
        for (const auto& [field, distance, value] : stencil_.neighbours) {
            const Expression zero = w.literal({stencil_.kernel.values[value].dtype, 0});
            for (Offset place : places_in(patches_.patch)) {
                for (place[0] = distance[0]; place[0] < reach_ + (level == 1 ? 1 : 0); ++place[0]) {
                    if (!variables.contains({field, place}))
                        variables[{field, place}] = w.variable("cell", zero);
                }
            }
        }
        return variables;
    }

    /// What the level makes, as the plane that is so far ahead of the next level's.
    std::map<Cell, Expression> make_plane(BlockWriter& w, int level, int ahead) const {
        std::map<Cell, Expression> plane;
        for (const auto& [cell, kept] : levels_[level].made)
            plane[{cell.first, moved(cell.second, {ahead, 0, 0})}] = w.place(w.schedule.own[kept]);
        return plane;
    }

    void write_step(BlockWriter& w, const std::vector<std::map<Cell, Expression>>& planes) const {
        Expressions variables;
        Expressions later;
        for (int level = 1; level <= patches_.passes; ++level) {
            std::map<Cell, Expression> cells =
                make_plane(w, level - 1, reach_ + (level == 1 ? 1 : 0));
            cells.insert(planes[level].begin(), planes[level].end());
            // Another level's barrier has come since this room was read.
            cells.merge(tile_.exchange(w, cells, patches_.passes > 1));
            for (const auto& [cell, kept] : levels_[level].read)
                w.bind_given(w.schedule.own[kept], cells.at(cell));
            for (const auto& [cell, variable] : planes[level]) {
                variables.push_back(variable);
                later.push_back(cells.at({cell.first, moved(cell.second, {1, 0, 0})}));
            }
        }
        w.place_rare_sinks(Sink::When::each_point);
        w.assign(variables, later);
    }

    void write(BlockWriter& w) const {
        std::vector<std::map<Cell, Expression>> planes(1);
        for (int level = 1; level <= patches_.passes; ++level)
            planes.push_back(declare_planes(w, level));
        w.hoist(w.sinks(Sink::When::each_point).values);
        w.repeat("step", w.place(w.schedule.own[steps_]), {.unroll = 1}, [&](Expression step) {
            w.bind_given(w.schedule.own[step_], step);
            write_step(w, planes);
        });
    }

    const Stencil& stencil_;
    const Patches& patches_;
    int reach_;  ///< along the first axis
    Size extent_;
    Size planes_;  ///< that a block stores
    PatchGrid tile_;
    KernelBuilder& b_;
    std::vector<Level> levels_;
    std::size_t step_ = 0, steps_ = 0;
};

}  // namespace

Launch stream_planes(const Stencil& stencil, const Work& work, const Patches& patches) {
    return PlaneWriter(stencil, work, patches).build();
}

}  // namespace gk::plan::cuda
