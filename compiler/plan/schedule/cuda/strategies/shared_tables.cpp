// Many lookups in a small table, as in a search. Each block loops over its points with a copy of
// the table in shared memory, which serves a warp's scattered loads several times as fast as the
// cache.
#include <algorithm>
#include <optional>
#include <utility>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/schedule/cuda/maps.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

/// The copy leaves a gap after each 2^5 elements, so that steps of a power of two meet all the
/// banks.
constexpr int bits_between_gaps = 5;

Size elements_of(BufferId id, const Work& work) {
    return work.target.tracer.at(work.target.plan.buffers[id].elements);
}

int most_elements(BufferId id, const Work& work) {
    return work.tuning.tables.bytes / size_of(work.target.plan.buffers[id].dtype);
}

/// The first that a loop looks things up in. A single lookup for each point costs less than the
/// point's own bytes.
std::optional<BufferId> table_of(const Work& work) {
    const Kernel& kernel = work.kernel;
    const std::vector<Dependence> dependence = dependence_of(kernel);
    // An element of a dense vector, by a checked or a clipped index.
    const auto is_entry = [&](const Access& access) {
        const Values& sum = kernel.values[access.offset].operands;
        const auto is_number = [&](ValueId id, std::uint64_t number) {
            return kernel.values[id].kind == ValueKind::constant &&
                   kernel.values[id].immediate == number;
        };
        if (sum.size() != 3 || !is_number(sum[0], 0) || !is_number(sum[1], 1)) return false;
        const Value& position = kernel.values[sum[2]];
        return (position.kind == ValueKind::position || position.kind == ValueKind::confined) &&
               kernel.values[position.operands[1]].operands.empty() &&
               holds(size_of_value(kernel, position.operands[1], work.target.tracer) ==
                     elements_of(access.buffer, work));
    };
    for (const Access& access : work.accesses.all) {
        const auto suits_copy = [&](const Access& other) {
            return other.buffer != access.buffer || is_entry(other);
        };
        const Size elements = elements_of(access.buffer, work);
        if (!dependence[access.offset].variables.empty() &&
            std::ranges::all_of(work.accesses.all, suits_copy) && holds(elements > warp) &&
            holds(elements <= most_elements(access.buffer, work)) &&
            holds(elements * (work.resident_blocks() * work.tuning.tables.points_an_element) <=
                  work.rows))
            return access.buffer;
    }
    return std::nullopt;
}

bool applies(const Work& work) {
    return !work.has_folds() && work.accesses.has_loop && !work.accesses.reads_what_it_writes &&
           table_of(work);
}

/// The kernel with its loads from the table sent to the copy.
Kernel redirected(const Kernel& kernel, BufferId table, BufferId copied, Tracer& tracer) {
    KernelBuilder b(tracer, kernel.index_type);
    Copier copy(b, kernel, [&](ValueId /*original*/, const Value& value) -> std::optional<ValueId> {
        if (value.kind != ValueKind::load || value.immediate != table) return std::nullopt;
        const Affine offset = b.affine(value.operands[0]);
        return b.load(copied, value.dtype,
                      offset + b.quotient(offset, tracer.size(1 << bits_between_gaps)));
    });
    Index point;
    for (const Axis& axis : kernel.parallel)
        point.push_back(b.coordinate(b.kernel.parallel.emplace_back(b.new_axis(b.extent(axis)))));
    copy.replace(kernel.parallel, point);
    copy.copy_sinks();
    return std::move(b.kernel);
}

Launch schedule(const Work& given) {
    const BufferId table = table_of(given).value();
    std::vector<Buffer>& buffers = given.target.plan.buffers;
    const BufferId copied = buffers.size();
    const DType type = buffers[table].dtype;
    buffers.push_back({.kind = Buffer::Kind::tile, .dtype = type});
    const Kernel kernel = redirected(given.kernel, table, copied, given.target.tracer);
    const Work work(kernel, given.target);
    const int most = most_elements(table, work);
    const int capacity =
        power_for(elements_of(table, work), most / work.tuning.tables.least_fraction, most);

    const RowTiling tiling{.teams = large_block(work.threads, work.limits)};
    const Size groups = tiling.groups(work);
    const Size blocks = min(groups, work.resident_blocks());
    Grid grid(work, blocks, tiling.teams, ceil_div(groups, blocks));
    lay_flat(grid, work, tiling, grid.step * blocks + grid.block);
    KernelBuilder& b = grid.builder;
    const ValueId place = b.add({ValueKind::given, kernel.index_type});
    grid.schedule.own = {b.argument(elements_of(table, work), kernel.index_type), place,
                         b.load(table, type, b.affine(place))};
    const auto write = [&](BlockWriter& w) {
        const Values& own = w.schedule.own;
        const ArrayId copy = w.shared("table", {type}, capacity + (capacity >> bits_between_gaps));
        const Expression thread =
            w.cast(w.coordinate(program::Coordinate::thread), kernel.index_type);
        w.repeat("entry", {.first = thread, .end = w.place(own[0]), .step = w.routine.threads},
                 [&](Expression entry) {
                     w.bind_given(own[1], entry);
                     const Expression gaps =
                         w.count(entry, program::Count::Op::divide,
                                 w.number(1 << bits_between_gaps, kernel.index_type));
                     w.add(program::Store{
                         copy, w.count(entry, program::Count::Op::add, gaps), {w.place(own[2])}});
                 });
        w.add(program::Barrier{});
        w.bind_array(copied, copy);
        write_map(w);
    };
    return finish_flat(std::move(grid), work, tiling, "a table in shared memory", write).value();
}

}  // namespace

Strategy shared_tables() { return {{"a table in shared memory"}, applies, schedule}; }

}  // namespace gk::plan::cuda
