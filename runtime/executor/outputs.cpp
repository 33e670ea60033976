// Results that go to the caller's own arrays: straight there where that is safe, else by a copy.
#include <algorithm>

#include "runtime/executor/executor.hpp"

namespace gk::runtime {
namespace {

using executable::Buffer;

/// Plans take this much for granted of the buffers that they allocate.
constexpr std::uint64_t vector_alignment = 16;

Footprint footprint(const Datum& array, const executable::Slot& form) {
    return {array.facts, form.dtype, form.rank};
}

/// Part 0 or 1 of a complex array, as a real one.
Datum part_of(Datum array, ir::DType type, int which) {
    array.facts.address += static_cast<std::uint64_t>(which) * size_of(part_type(type));
    for (std::int64_t& stride : array.facts.strides) stride *= 2;
    return array;
}

}  // namespace

void Executor::bind_outputs(const LoadedPlan& loaded, const executable::Segment& segment,
                            std::span<const Datum> outputs) {
    const executable::Program& program = *loaded.program;
    const executable::Plan& plan = loaded.plan;
    for (std::size_t i = 0; i < plan.results.size(); ++i) {
        const executable::SlotId slot = segment.outputs[i];
        if (std::ranges::count(program.results, slot) == 0) continue;
        const std::size_t which =
            std::ranges::find(program.results, slot) - program.results.begin();
        const Footprint output = footprint(outputs[which], program.slots[slot]);
        const executable::Result& result = plan.results[i];
        const auto value_of = [&](ir::ExprId size) {
            return static_cast<std::int64_t>(loaded.values[size]);
        };
        if (!std::ranges::equal(result.shape, std::span(output.facts.sizes).first(output.rank), {},
                                value_of)) {
            std::vector<std::int64_t> expected(output.rank);
            std::ranges::transform(result.shape, expected.begin(), value_of);
            throw WrongOutputShape{which, std::move(expected)};
        }
        if (!result.buffer) continue;
        const Buffer& buffer = plan.buffers[*result.buffer];
        const bool takes_vectors =
            loaded.bytes_of(*result.buffer) > std::size_t(size_of(buffer.dtype));
        bool is_direct = buffer.kind == Buffer::Kind::allocated &&
                         is_dense(output.facts, output.rank) &&
                         (!takes_vectors || output.facts.address % vector_alignment == 0);
        for (std::uint32_t input = 0; is_direct && input < segment.inputs.size(); ++input) {
            const executable::Slot& form = program.slots[segment.inputs[input].slot];
            const Footprint read = footprint(slots_[segment.inputs[input].slot], form);
            is_direct =
                form.host || !may_overlap(output, read) ||
                (coincide(output, read) && std::ranges::count(buffer.may_replace, input) > 0);
        }
        if (is_direct) buffers_[*result.buffer].facts = output.facts;
    }
}

void Executor::copy_into(const Datum& target, const Datum& source, ir::DType type, int rank) {
    const std::span<const std::int64_t> shape = std::span(source.facts.sizes).first(rank);
    if (std::ranges::count(shape, 0) > 0) return;
    if (is_dense(target.facts, rank) && is_dense(source.facts, rank)) {
        const std::int64_t elements = rank == 0 ? 1 : shape[0] * dense_facts(shape).strides[0];
        if (!only_prepares) stream_.copy(target.data(), source.data(), elements * size_of(type));
        return;
    }
    if (is_complex(type)) {
        for (const int which : {0, 1})
            copy_into(part_of(target, type, which), part_of(source, type, which), part_type(type),
                      rank);
        return;
    }
    auto copier = copiers_.find({type, rank});
    if (copier == copiers_.end())
        copier = copiers_.emplace(std::pair(type, rank), make_copier(type, rank)).first;
    Datum overwritten{target.facts};
    overwritten.facts.expiring = true;
    run(copier->second, {overwritten, source});
}

Datum Executor::copy(const Datum& array, ir::DType type, int rank) {
    refuse_reentry();
    Datum dense = allocate(std::span(array.facts.sizes).first(rank), type);
    copy_into(dense, array, type, rank);
    return dense;
}

void Executor::run_into(Executable& executable, std::span<const Datum> arguments,
                        std::span<const Datum> outputs) {
    const executable::Program& program = *executable.program;
    if (slots_.size() < program.slots.size()) slots_.resize(program.slots.size());
    for (std::size_t i = 0; i < arguments.size(); ++i)
        slots_[program.arguments[i]].facts = arguments[i].facts;
    run_segments(executable, outputs);

    struct Misplaced {
        const Datum& output;
        const executable::Slot& form;
        Datum result;
    };
    std::vector<Misplaced> misplaced;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const executable::Slot& form = program.slots[program.results[i]];
        Datum& result = slots_[program.results[i]];
        if (form.host || !coincide(footprint(result, form), footprint(outputs[i], form)))
            misplaced.push_back({outputs[i], form, std::move(result)});
    }
    release_all();
    // An argument that is passed on may lie under an output.
    for (auto& [output, form, result] : misplaced) {
        if (!form.host && !result.memory) result = copy(result, form.dtype, form.rank);
    }
    for (const auto& [output, form, result] : misplaced) {
        if (!form.host) {
            copy_into(output, result, form.dtype, form.rank);
        } else if (!only_prepares) {
            stream_.set(output.data(), result.facts.bits, size_of(form.dtype));
        }
    }
}

}  // namespace gk::runtime
