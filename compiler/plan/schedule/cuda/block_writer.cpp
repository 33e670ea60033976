#include "compiler/plan/schedule/cuda/block_writer.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

#include "compiler/plan/schedule/cuda/hardware.hpp"
#include "compiler/program/collectives.hpp"

namespace gk::plan::cuda {

using ir::DType;
using ir::Sink;
using program::Barrier;
using program::Coordinate;

BlockWriter::BlockWriter(const ir::Kernel& kernel, const Schedule& schedule, const Launch& launch,
                         const Target& target)
    : Placer(kernel, launch, target), schedule(schedule) {
    routine.cluster = schedule.cluster;
    routine.resident_blocks = schedule.resident_blocks;
    fetched_widely = schedule.fetched_widely;
    for (const Schedule::Tile& tile : schedule.tiles) {
        const DType type = kernel.values[tile.values[0]].dtype;
        bind_array(tile.buffer, shared("tile", {type}, tile.elements, vector_bytes));
    }
    Expression block = coordinate(Coordinate::block);
    if (schedule.split && schedule.split->window > 0) {
        // Blocks take their tiles in the order in which they start, so that none looks back at one
        // that cannot run.
        block = take_ticket(*this, counters(), place(schedule.split->blocks));
    } else if (first_block()) {
        block = count(*first_block(), program::Count::Op::add, cast(block, DType::u64));
    }
    bind(kernel.parallel[0], let("block", cast(block, kernel.index_type)));
    bind(kernel.parallel[1],
         let("thread", cast(coordinate(Coordinate::thread), kernel.index_type)));
}

void BlockWriter::begin_point(ir::ValueId position) {
    auto tiles = schedule.tiles | std::views::filter([&](const Schedule::Tile& tile) {
                     return tile.position == position;
                 });
    if (tiles.empty()) return;
    // The loads are under way while other warps finish with the last tiles.
    for (const Schedule::Tile& tile : tiles) hoist(tile.values);
    add(Barrier{});
    for (const Schedule::Tile& tile : tiles) {
        for (std::size_t i = 0; i < tile.values.size(); ++i)
            add(program::Store{
                array_of(tile.buffer), place(tile.offsets[i]), {place(tile.values[i])}});
    }
    add(Barrier{});
}

void BlockWriter::repeat_steps(ir::ValueId steps, int unroll, const Body& body,
                               Direction direction) {
    const Expression end = place(steps);
    repeat("step", end, {.unroll = unroll}, [&](Expression step) {
        if (direction == Direction::backwards) {
            constexpr auto subtract = program::Count::Op::subtract;
            const Expression last = count(end, subtract, number(1, kernel.index_type));
            step = let("step", count(last, subtract, step));
        }
        bind(kernel.inner[0], step);
        body();
    });
}

void BlockWriter::each_step(const Pass& pass, const Body& body, Direction direction) {
    if (!schedule.steps) {
        one_step(pass, body);
        return;
    }
    hoist(pass.values);
    repeat_steps(*schedule.steps, 1, [&] { one_step(pass, body); }, direction);
}

void BlockWriter::one_step(const Pass& pass, const Body& body) {
    const bool is_first_pass = !std::exchange(has_begun_, true);
    if (is_first_pass) fill_stages();
    hoist_loads(pass.values);
    if (is_first_pass) {
        for (const auto& [buffer, tile, share, elements] : schedule.prefetches) {
            const Expressions placed = place(std::array{tile, share, elements});
            add(program::PrefetchShare{array_of(buffer), placed[0], placed[1], placed[2]});
        }
    }
    // All is read from a shared room before any of it is written.
    if (schedule.shares_room) add(Barrier{});
    body();
    empty_stages(pass);
}

void BlockWriter::copy(const Schedule::Stage& stage, ArrayId to, ArrayId from) {
    add(program::Copy{to, from, place(stage.first), place(stage.count), stage.capacity});
}

void BlockWriter::fill_stages() {
    const std::vector<Schedule::Stage>& stages = schedule.stages;
    if (stages.empty()) return;
    // The last step may still be reading them.
    if (schedule.steps) add(Barrier{});
    const auto bytes_of = [&](const Schedule::Stage& stage) {
        return stage.capacity * size_of(routine[array_of(stage.real)].element.element);
    };
    // A stretch starts anywhere within a room's first vector.
    const auto allocate = [&](int bytes) {
        return shared("room", {DType::u32, vector_bytes / word_bytes},
                      (bytes + 2 * (vector_bytes - 1)) / vector_bytes);
    };
    std::optional<ArrayId> common;
    if (schedule.shares_room)
        common = allocate(std::max(bytes_of(stages.front()), bytes_of(stages.back())));
    for (const Schedule::Stage& stage : stages) {
        const bool is_at_an_end = &stage == &stages.front() || &stage == &stages.back();
        const ArrayId room = common && is_at_an_end ? *common : allocate(bytes_of(stage));
        const ArrayId real = array_of(stage.real);
        const ArrayId window =
            array({"stage", program::Array::Kind::window, routine[real].element});
        add(program::Window{window, room, real, place(stage.first)});
        bind_array(stage.buffer, window);
        if (!stage.is_written) copy(stage, window, real);
    }
    if (std::ranges::all_of(stages, &Schedule::Stage::is_written)) return;
    add(program::AwaitCopies{});
    add(Barrier{});
}

void BlockWriter::empty_stages(const Pass& pass) {
    if (schedule.stages.empty()) return;
    // Where only some columns need a row's reduction, several passes write to one stage.
    std::map<ir::BufferId, const Sink*> last_sinks;
    for (const Pass& each : passes()) {
        for (const Sink* sink : each.sinks) last_sinks[sink->buffer] = sink;
    }
    bool has_waited = false;
    for (const Schedule::Stage& stage : schedule.stages) {
        if (!stage.is_written || std::ranges::count(pass.sinks, last_sinks[stage.buffer]) == 0)
            continue;
        if (!std::exchange(has_waited, true)) add(Barrier{});
        copy(stage, array_of(stage.real), array_of(stage.buffer));
    }
}

void BlockWriter::place_rare_sinks(Sink::When when) {
    const std::vector<const Sink*> all = sinks(when).sinks;
    for (std::size_t next = 0; next < all.size();) {
        const std::optional<ir::ValueId> guard = all[next]->guard;
        std::vector<Sink> together;
        ir::Values operands;
        for (; next < all.size() && all[next]->guard == guard; ++next) {
            together.push_back(*all[next]);
            together.back().guard.reset();
            std::ranges::copy(operands_of(together.back()), std::back_inserter(operands));
        }
        const auto place_together = [&] {
            hoist(operands);
            for (const Sink& sink : together) place(sink);
        };
        if (guard) {
            this->when(place(*guard), place_together);
        } else {
            place_together();
        }
    }
}

void write_map(BlockWriter& writer) {
    writer.place_rare_sinks(Sink::When::leftover);
    if (writer.schedule.active)
        writer.jump_unless(writer.place(*writer.schedule.active), program::Jump::leave_routine);
    const Pass pass = writer.sinks(Sink::When::each_point);
    writer.each_step(pass, [&] { writer.place_sinks(pass); });
}

}  // namespace gk::plan::cuda
