#include "compiler/plan/schedule/sorts/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <string>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/schedule/accesses.hpp"
#include "compiler/plan/schedule/placer.hpp"
#include "compiler/plan/schedule/sorts/tuning.hpp"
#include "compiler/plan/schedule/transfers.hpp"
#include "compiler/program/collectives.hpp"
#include "compiler/program/verify.hpp"

namespace gk::plan::sorts {
namespace {

using namespace ir;

/// A part's counts are 32 bits wide.
constexpr std::int64_t longest_part = std::int64_t{1} << 30;
static_assert(Cpu::most_keys_a_task <= longest_part);

bool is_exact(const Value& value) {
    if (value.kind != ValueKind::apply || !is_float(value.dtype)) return true;
    return value.op == Op::cast || value.op == Op::bitcast || value.op == Op::select ||
           value.op == Op::negate || value.op == Op::abs;
}

std::string layout_of(const Call& call) {
    std::string text(sort_layouts.at(static_cast<std::size_t>(call.kind)));
    for (const auto& [name, number] : call.numbers)
        text +=
            fmt::format("{} {} {}", text.find(':') == std::string::npos ? ":" : ",", name, number);
    return text;
}

Expression block_of(Placer& p, const Call& call, std::optional<ValueId> blocks) {
    if (call.takes_tickets)
        return p.cast(take_ticket(p, p.counters(), p.place(blocks.value())), DType::i64);
    const Expression own = p.cast(p.coordinate(program::Coordinate::block), DType::i64);
    if (!p.first_block()) return own;
    return p.count(p.cast(*p.first_block(), DType::i64), program::Count::Op::add, own);
}

/// Gives the step's reader its body.
class StepWriter : public Placer {
public:
    using Placer::Placer;

    void write_reader(program::SortStep& step, ValueId key) {
        step.row = local("row", {kernel.index_type});
        step.place = local("place", {kernel.index_type});
        step.reader = nest([&] {
            bind(kernel.parallel[0], step.row);
            bind(kernel.parallel[1], step.place);
            step.key = place(key);
        });
    }
};

}  // namespace

Job::Job(const Sort& sort, Kernel keys, const Target& target)
    : sort(sort),
      target(target),
      type(keys.values[keys.sinks[0].values[0]].dtype),
      rows(target.points(std::span(keys.parallel).first(keys.parallel.size() - 1))),
      length(target.tracer.at(keys.parallel.back().extent)),
      keys_(std::move(keys)) {
    // A reader cannot leave in the middle, as long loops do when they are told to stop.
    if (std::ranges::count(keys_.values, ValueKind::loop, &Value::kind) > 0 ||
        std::ranges::count(keys_.values, ValueKind::nest, &Value::kind) > 1)
        store_keys();
}

int Job::threads() const {
    return is_on_gpu() ? std::min(Gpu::threads, target.limits.threads_per_block) : 1;
}

Parts Job::parts(Size elements, Size wanted, SizeOperand least) const {
    const Size count = max(min(wanted / max(rows, 1), elements / least), 1);
    // A GPU's parts start at whole lines of its cache.
    const int multiple = is_on_gpu() ? Gpu::part_multiple : 1;
    const Size span = min(ceil_div(elements, count * multiple) * multiple,
                          is_on_gpu() ? longest_part : Cpu::most_keys_a_task);
    return {ceil_div(elements, span), span};
}

Parts Job::counted_parts() const {
    // Each task starts a stream for each digit, so few long ones are best.
    if (!is_on_gpu())
        return parts(length, size(std::int64_t{target.limits.processors} * Cpu::rows_a_core),
                     Cpu::keys_a_task);
    return parts(length, size(std::int64_t{target.limits.processors} * Gpu::counting_blocks),
                 Gpu::least_counted);
}

BufferId Job::buffer(DType element, Size count) const {
    target.plan.buffers.push_back({.dtype = element, .elements = count.id, .site = sort.site});
    return target.plan.buffers.size() - 1;
}

BufferId Job::zeros(DType element, Size count) const {
    const BufferId id = buffer(element, max(count, 1));
    target.plan.steps.emplace_back(Fill{id});
    return id;
}

void Job::read_from(BufferId buffer) {
    KernelBuilder b(target.tracer, keys_.index_type);
    const Shape extents = extents_of(target.tracer, keys_.parallel);
    Index point;
    for (const Size extent : extents)
        point.push_back(b.coordinate(b.kernel.parallel.emplace_back(b.new_axis(extent))));
    const Affine offset = b.flatten(point, extents);
    const Sink sink{.offset = b.value(offset), .values = {b.load(buffer, type, offset)}};
    b.kernel.sinks = {sink};
    keys_ = std::move(b.kernel);
    sort.has_crossing_keys = false;
}

void Job::store_keys() {
    const BufferId stored = buffer(type, target.points(keys_.parallel));
    keys_.sinks[0].buffer = stored;
    launch(keys_);
    read_from(stored);
}

bool Job::has_settled_keys() const {
    return std::ranges::all_of(keys_.values, is_exact) && key_values() <= most_repeated_values;
}

void Job::settle_keys() {
    if (!has_settled_keys()) store_keys();
}

bool Job::shares_loads() const {
    const std::size_t rank = keys_.parallel.size();
    return rank > 1 && std::ranges::any_of(Accesses(keys_).all, [&](const Access& access) {
               return access.varies_with(keys_.parallel[rank - 1]) &&
                      !access.varies_with(keys_.parallel[rank - 2]);
           });
}

bool Job::loads_across_rows() const {
    const std::size_t rank = keys_.parallel.size();
    return rank > 1 && Accesses(keys_).weight(keys_.parallel[rank - 2]) > 0;
}

std::int64_t Job::key_values() const { return std::ssize(keys_.values); }

void Job::launch(const Kernel& kernel) const {
    Launch launch = schedule(kernel, target);
    if (launch.transfers.empty()) launch.transfers = transfers_of(kernel, launch, target);
    launch.reason = "a sort takes several steps";
    target.plan.steps.emplace_back(std::move(launch));
}

void Job::launch(const Call& call) const {
    KernelBuilder b(target.tracer, keys_.index_type);
    Shape row_extents = extents_of(target.tracer, keys_.parallel);
    row_extents.pop_back();
    b.kernel.parallel = {b.new_axis(product(target.tracer, row_extents)), b.new_axis(length)};
    Index point = b.unflatten(b.coordinate(b.kernel.parallel[0]), row_extents);
    point.push_back(b.coordinate(b.kernel.parallel[1]));
    Copier copy(b, keys_);
    copy.replace(keys_.parallel, point);
    const bool reads_keys = call.kind != program::SortStep::Kind::narrow_candidates;
    const ValueId key = reads_keys ? copy(keys_.sinks[0].values[0]) : b.number(0, type);

    Launch launch{.blocks = max(call.blocks, 1).id,
                  .threads = call.threads,
                  .layout = layout_of(call),
                  .reason = "a sort takes several steps"};
    Values operands;
    for (const Size operand : call.operands) operands.push_back(b.argument(operand, DType::i64));
    Values needed = operands;
    needed.push_back(key);
    std::optional<ValueId> blocks;
    if (call.takes_tickets) {
        blocks = needed.emplace_back(b.argument(max(call.blocks, 1), DType::u32));
        launch.arguments.push_back({Argument::Kind::counters});
    }
    for (const auto& [id, is_written] : call.arrays) {
        if (id)
            launch.arguments.push_back(
                {Argument::Kind::buffer, *id, target.plan.buffers[*id].dtype, is_written});
    }
    pass_operands(launch, b.kernel, target, needed);

    StepWriter w(b.kernel, launch, target);
    w.routine.resident_blocks = call.resident_blocks;
    program::SortStep step{.kind = call.kind,
                           .element = type,
                           .is_descending = sort.is_descending,
                           .numbers = call.numbers,
                           .operands = {block_of(w, call, blocks)}};
    for (const Expression operand : w.place(operands)) step.operands.push_back(operand);
    for (const Passed& array : call.arrays)
        step.arrays.push_back(array.buffer ? std::optional(w.array_of(*array.buffer))
                                           : std::nullopt);
    for (const auto& [name, element, count] : call.shared)
        step.arrays.push_back(count > 0 ? std::optional(w.shared(name, {element}, count))
                                        : std::nullopt);
    w.write_reader(step, key);
    w.add(std::move(step));
    launch.routine = w.finish();
    program::verify(launch.routine, target.limits.most_shared_bytes);
    launch.transfers = transfers_of(b.kernel, launch, target);
    target.plan.steps.emplace_back(std::move(launch));
}

}  // namespace gk::plan::sorts
