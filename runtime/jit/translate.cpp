#include "runtime/jit/translate.hpp"

#include <stdexcept>
#include <utility>

#include "compiler/plan/device_limits.hpp"

namespace gk::jit {
namespace {

static_assert(plan::stream_counters >= 4096, "stored kernels use that many");

executable::Buffer::Kind translate(plan::Buffer::Kind kind) {
    using enum executable::Buffer::Kind;
    switch (kind) {
        case plan::Buffer::Kind::input: return input;
        case plan::Buffer::Kind::table: return table;
        case plan::Buffer::Kind::allocated: return allocated;
        case plan::Buffer::Kind::tile: break;
    }
    throw std::logic_error("a buffer of no kind");
}

executable::Argument::Kind translate(plan::Argument::Kind kind) {
    using enum executable::Argument::Kind;
    switch (kind) {
        case plan::Argument::Kind::scalar: return scalar;
        case plan::Argument::Kind::buffer: return buffer;
        case plan::Argument::Kind::counters: return counters;
        case plan::Argument::Kind::fault_record: return fault_record;
        case plan::Argument::Kind::fault_tag: return fault_tag;
        case plan::Argument::Kind::first_block: return first_block;
    }
    throw std::logic_error("an argument of no kind");
}

executable::FaultSite::Kind translate(plan::FaultSite::Kind kind) {
    using enum executable::FaultSite::Kind;
    switch (kind) {
        case plan::FaultSite::Kind::index: return index;
        case plan::FaultSite::Kind::assertion: return assertion;
        case plan::FaultSite::Kind::loop: return loop;
    }
    throw std::logic_error("a fault site of no kind");
}

executable::Buffer translate(plan::Buffer& buffer) {
    // One in shared memory takes no part in a run.
    if (buffer.staged_from || buffer.kind == plan::Buffer::Kind::tile) return {};
    return {translate(buffer.kind),
            buffer.dtype,
            buffer.elements,
            buffer.input,
            std::move(buffer.contents),
            buffer.site,
            std::move(buffer.may_replace)};
}

struct StepTranslator {
    executable::Step operator()(const plan::Allocate& step) const {
        return executable::Allocate{step.buffer};
    }
    executable::Step operator()(const plan::Release& step) const {
        return executable::Release{step.buffer};
    }
    executable::Step operator()(const plan::Fill& step) const {
        return executable::Fill{step.buffer, step.value};
    }
    executable::Step operator()(const plan::Fourier& step) const {
        return executable::Fourier{step.kind,   step.source, step.target,
                                   step.length, step.rows,   step.site};
    }
    executable::Step operator()(const plan::Launch& step) const {
        executable::Launch launch{.blocks = step.blocks,
                                  .threads = step.threads,
                                  .shared_bytes = step.routine.shared_memory.bytes_at_launch(),
                                  .indirect = step.indirect,
                                  .sites = step.sites,
                                  .layout = step.layout};
        for (const plan::Argument& argument : step.arguments)
            launch.arguments.push_back({translate(argument.kind), argument.id, argument.written});
        for (const plan::Transfer& transfer : step.transfers)
            launch.transfers.push_back({transfer.elements, transfer.dtype});
        return launch;
    }
};

}  // namespace

executable::Program translate(const ir::SegmentedProgram& program) {
    executable::Program made{
        .arguments = program.arguments, .results = program.results, .sites = program.sites};
    for (const ir::Slot& slot : program.slots)
        made.slots.push_back({slot.dtype, slot.rank, slot.host});
    for (const ir::Segment& segment : program.segments) {
        const ir::Exit& exit = segment.exit;
        executable::Segment& own =
            made.segments.emplace_back(executable::Segment{.next = exit.next,
                                                           .condition = exit.condition,
                                                           .otherwise = exit.otherwise,
                                                           .prints = segment.prints});
        if (!segment.prints.empty()) made.reads_back = true;
        for (const auto& [slot, last_use] : segment.inputs) own.inputs.push_back({slot, last_use});
        for (const auto& [from, to] : segment.moves)
            own.moves.push_back({{from.slot, from.last_use}, to});
        for (const auto& [slot, node] : segment.outputs) {
            own.outputs.push_back(slot);
            if (program.slots[slot].host && !segment.graph[node].host) made.reads_back = true;
        }
    }
    return made;
}

executable::Plan translate(plan::Plan plan) {
    executable::Plan made{std::move(plan.tape)};
    for (const plan::Step& step : plan.steps)
        made.steps.push_back(std::visit(StepTranslator{}, step));
    for (plan::Buffer& buffer : plan.buffers) made.buffers.push_back(translate(buffer));
    for (plan::Result& result : plan.results)
        made.results.push_back({result.buffer, result.scalar, std::move(result.shape)});
    for (plan::FaultSite& site : plan.fault_sites)
        made.fault_sites.push_back({translate(site.kind), site.site, std::move(site.text)});
    return made;
}

}  // namespace gk::jit
