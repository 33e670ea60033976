// A stencil's passes on the CPU. A task copies a tile into a room that stays in the cache, and each
// pass goes from one half of that room to the other.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/plan/schedule/cpu/tuning.hpp"
#include "compiler/plan/schedule/placer.hpp"
#include "compiler/plan/schedule/stencil.hpp"

namespace gk::plan::cpu {
namespace {

using namespace ir;
using enum program::Count::Op;
using Offset = Stencil::Offset;

constexpr int last = most_stencil_axes - 1;

Offset tile_for(const Stencil& stencil) {
    const Tuning::SeveralPasses& own = tuning.several_passes;
    const int cells = own.tile_bytes / (2 * stencil.bytes());
    if (stencil.first_axis() == last) return {1, 1, cells};
    if (stencil.first_axis() == 1)
        return {1, std::max(cells / own.plane_width, 1), own.plane_width};
    const int side = std::max(static_cast<int>(std::sqrt(cells / own.volume_width)), 1);
    return {side, side, own.volume_width};
}

class TileWriter {
public:
    TileWriter(const Stencil& stencil, const Target& target, const Offset& tile, int most_passes)
        : stencil_(stencil),
          target_(target),
          tile_(tile),
          reach_(stencil.reach()),
          most_passes_(most_passes),
          b_(target.tracer, DType::i64) {}

    SeveralPasses build() && {
        b_.kernel = stencil_.kernel;
        Values needed;
        const auto scalar = [&](Size size) {
            return needed.emplace_back(b_.argument(size, DType::i64));
        };
        Size tiles = target_.tracer.size(1);
        for (int axis = stencil_.first_axis(); axis <= last; ++axis) {
            extents_[axis] = scalar(b_.extent(axis_at(axis)));
            tiles = tiles * ceil_div(b_.extent(axis_at(axis)), core(axis));
        }
        const Size passes = min(stencil_.passes_left, most_passes_);
        const Size tasks =
            min(tiles, target_.limits.processors * tuning.several_passes.tasks_a_core);
        passes_ = scalar(passes);
        tiles_ = scalar(tiles);
        tasks_ = scalar(tasks);
        Launch launch{.blocks = tasks.id,
                      .layout = fmt::format("{}: up to {} a launch", stencil_layout, most_passes_)};
        for (const Stencil::Field& field : stencil_.fields) {
            needed.push_back(field.first);
            rooms_.push_back(target_.plan.buffers.size());
            target_.plan.buffers.push_back(
                {.dtype = b_.dtype(field.next), .elements = (tasks * 2 * cells()).id});
            launch.arguments.push_back(
                {Argument::Kind::buffer, rooms_.back(), b_.dtype(field.next), true});
        }
        pass_operands(launch, b_.kernel, target_, needed);
        p_.emplace(b_.kernel, launch, target_);
        write_task();
        launch.routine = p_->finish();
        return {std::move(launch), passes};
    }

private:
    using Places = std::array<Expression, most_stencil_axes>;
    /// Gets a cell's offset within half a room.
    using CellBody = std::function<void(Expression)>;

    [[nodiscard]] const Axis& axis_at(int axis) const {
        return stencil_.kernel.parallel[axis - stencil_.first_axis()];
    }
    [[nodiscard]] int rim(int axis) const { return most_passes_ * reach_[axis]; }
    [[nodiscard]] int core(int axis) const { return tile_[axis] - 2 * rim(axis); }
    [[nodiscard]] int cells() const { return tile_[0] * tile_[1] * tile_[2]; }
    Expression number(std::int64_t value) { return p_->number(value, DType::i64); }
    Expression plus(Expression a, Expression b) { return p_->count(a, add, b); }
    Expression minus(Expression a, Expression b) { return p_->count(a, subtract, b); }
    Expression times(Expression a, std::int64_t b) { return p_->count(a, multiply, number(b)); }
    Expression least(Expression a, Expression b) { return p_->apply(Op::minimum, {a, b}); }

    void write_task() {
        const Expression task = p_->coordinate(program::Coordinate::block);
        const Expression room = p_->let("room", times(task, 2 * cells()));
        const Expression tasks = p_->place(tasks_);
        const Expression tiles = p_->place(tiles_);
        const auto share = [&](Expression own) {
            return p_->count(p_->count(own, multiply, tiles), divide, tasks);
        };
        p_->repeat(
            "tile", {.first = share(task), .end = share(plus(task, number(1)))},
            [&](Expression tile) {
                p_->jump_if(
                    p_->make({DType::boolean}, program::MustStop{number(cells() * most_passes_)}),
                    program::Jump::leave_routine);
                for (int axis = last; axis >= stencil_.first_axis(); --axis) {
                    const Expression extent = p_->place(extents_[axis]);
                    const Expression count =
                        p_->count(plus(extent, number(core(axis) - 1)), divide, number(core(axis)));
                    starts_[axis] =
                        p_->let("start", times(p_->count(tile, modulo, count), core(axis)));
                    lengths_[axis] =
                        p_->let("length", least(minus(extent, starts_[axis]), number(core(axis))));
                    tile = p_->count(tile, divide, count);
                }
                write_tile(room);
            });
    }

    void write_tile(Expression room) {
        const Expression passes = p_->place(passes_);
        const auto half = [&](Expression pass) {
            return p_->let("half", plus(room, times(p_->count(pass, modulo, number(2)), cells())));
        };
        const auto store_all = [&](Expression offset, ValueId Stencil::Field::* which) {
            for (std::size_t field = 0; field < rooms_.size(); ++field)
                p_->add(program::Store{p_->array_of(rooms_[field]),
                                       offset,
                                       {p_->place(stencil_.fields[field].*which)}});
        };
        each_cell(passes,
                  [&](Expression cell) { store_all(plus(room, cell), &Stencil::Field::first); });
        p_->repeat("pass", minus(passes, number(1)), {}, [&](Expression pass) {
            const Expression from = half(pass);
            const Expression to = half(plus(pass, number(1)));
            each_cell(minus(minus(passes, pass), number(1)), [&](Expression cell) {
                bind_neighbours(plus(from, cell));
                store_all(plus(to, cell), &Stencil::Field::next);
            });
        });
        const Expression from = half(minus(passes, number(1)));
        each_cell(number(0), [&](Expression cell) {
            bind_neighbours(plus(from, cell));
            p_->place_sinks(p_->sinks(Sink::When::each_point));
        });
    }

    void bind_neighbours(Expression offset) {
        for (const auto& [field, distance, value] : stencil_.neighbours) {
            const int shift = (distance[0] * tile_[1] + distance[1]) * tile_[2] + distance[2];
            p_->bind_given(value, p_->let("v", p_->load(p_->array_of(rooms_[field]),
                                                        plus(offset, number(shift)))));
        }
    }

    /// Goes over the core and what that many further passes need around it, with the axes bound.
    void each_cell(Expression passes, const CellBody& body) {
        each_along(stencil_.first_axis(), passes, number(0), body);
    }

    void each_along(int axis, Expression passes, Expression outer, const CellBody& body) {
        const Expression extent = p_->place(extents_[axis]);
        const Expression margin = times(passes, reach_[axis]);
        const Expression first = minus(number(0), margin);
        const Expression end = p_->let("end", plus(lengths_[axis], margin));
        const auto wrapped = [&](Expression place) {
            return p_->let("coordinate",
                           p_->apply(Op::modulo, {plus(starts_[axis], place), extent}));
        };
        const auto offset = [&](Expression place) {
            return plus(times(outer, tile_[axis]), plus(place, number(rim(axis))));
        };
        if (axis < last) {
            p_->repeat("place", {.first = first, .end = end}, [&](Expression place) {
                p_->bind(axis_at(axis), wrapped(place));
                each_along(axis + 1, passes, p_->let("line", offset(place)), body);
            });
            return;
        }
        // A strip ends where the array wraps round, so that its lanes are neighbours there too.
        const Expression place = p_->variable("place", first);
        p_->repeat_while(p_->apply(Op::less, {place, end}), [&] {
            const Expression coordinate = wrapped(place);
            const Expression count =
                p_->let("count", least(minus(end, place), minus(extent, coordinate)));
            const Expression strip = p_->let("strip", offset(place));
            p_->repeat("lane", count, {.in_vectors = true}, [&](Expression lane) {
                p_->bind(axis_at(last), plus(coordinate, lane));
                body(plus(strip, lane));
            });
            p_->add(program::Assign{place, plus(place, count)});
        });
    }

    const Stencil& stencil_;
    const Target& target_;
    Offset tile_, reach_;
    int most_passes_;
    KernelBuilder b_;
    std::optional<Placer> p_;
    std::array<ValueId, most_stencil_axes> extents_{};
    ValueId passes_ = 0, tiles_ = 0, tasks_ = 0;
    std::vector<BufferId> rooms_;  ///< by field
    Places starts_{}, lengths_{};  ///< of the present tile's core
};

}  // namespace

std::optional<SeveralPasses> several_passes(const Stencil& stencil, const Target& target) {
    const Tuning::SeveralPasses& own = tuning.several_passes;
    if (!holds(target.points(stencil.kernel.parallel) * stencil.bytes() >= own.least_bytes))
        return std::nullopt;
    const Offset tile = tile_for(stencil);
    int passes = own.most_passes;
    for (int axis = 0; axis <= last; ++axis) {
        if (const int reach = stencil.reach()[axis]; reach > 0)
            passes = std::min(passes, tile[axis] / own.rim_fraction / (2 * reach));
    }
    if (passes < 2) return std::nullopt;
    return TileWriter(stencil, target, tile, passes).build();
}

}  // namespace gk::plan::cpu
