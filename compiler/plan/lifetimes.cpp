#include "compiler/plan/lifetimes.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace gk::plan {
namespace {

using namespace ir;

std::vector<BufferId> buffers_of(const Step& step) {
    if (const auto* fill = std::get_if<Fill>(&step)) return {fill->buffer};
    if (const auto* fourier = std::get_if<Fourier>(&step))
        return {fourier->source, fourier->target};
    std::vector<BufferId> buffers;
    for (const Argument& argument : std::get<Launch>(step).arguments) {
        if (argument.kind == Argument::Kind::buffer) buffers.push_back(argument.id);
    }
    return buffers;
}

}  // namespace

void add_lifetimes(Plan& plan) {
    std::vector<Step> work = std::exchange(plan.steps, {});
    std::map<BufferId, std::size_t> last_use;
    for (std::size_t i = 0; i < work.size(); ++i) {
        for (const BufferId buffer : buffers_of(work[i])) last_use[buffer] = i;
    }
    std::set<BufferId> allocated;
    const auto allocate = [&](BufferId buffer) {
        if (plan.buffers[buffer].kind == Buffer::Kind::allocated &&
            allocated.insert(buffer).second) {
            plan.steps.emplace_back(Allocate{buffer});
        }
    };
    for (const Result& result : plan.results) {
        if (result.buffer) last_use[*result.buffer] = work.size();
    }
    for (std::size_t i = 0; i < work.size(); ++i) {
        const std::vector<BufferId> used = buffers_of(work[i]);
        std::ranges::for_each(used, allocate);
        plan.steps.push_back(std::move(work[i]));
        for (const BufferId buffer : used) {
            if (last_use[buffer] == i && plan.buffers[buffer].kind != Buffer::Kind::table)
                plan.steps.emplace_back(Release{buffer});
        }
    }
    for (const Result& result : plan.results) {
        if (result.buffer) allocate(*result.buffer);
    }
}

/// Only a flat run of elements has every point done just once, with all its loads ahead of its
/// stores.
void note_replaceable_inputs(Plan& plan, const Kernel& kernel) {
    if (!std::get<Launch>(plan.steps.back()).is_flat || !kernel.folds.empty()) return;
    for (const Sink& sink : kernel.sinks) {
        const auto is_written = [&](const Step& step) {
            return std::ranges::count(buffers_of(step), sink.buffer) > 0;
        };
        if (sink.kind != Sink::Kind::store || std::ranges::count_if(plan.steps, is_written) > 1)
            continue;
        for (BufferId id = 0; id < plan.buffers.size(); ++id) {
            const auto reads_elsewhere = [&](const Value& value) {
                return value.kind == ValueKind::load && value.immediate == id &&
                       value.operands[0] != sink.offset;
            };
            if (plan.buffers[id].kind == Buffer::Kind::input && !plan.buffers[id].staged_from &&
                std::ranges::none_of(kernel.values, reads_elsewhere) &&
                std::ranges::count(plan.results, id, &Result::buffer) == 0) {
                plan.buffers[sink.buffer].may_replace.push_back(plan.buffers[id].input);
            }
        }
    }
}

std::vector<ExprId> expressions_used(const Plan& plan) {
    std::vector<ExprId> used;
    for (const Buffer& buffer : plan.buffers) used.push_back(buffer.elements);
    for (const Result& result : plan.results) {
        used.push_back(result.scalar);
        used.insert(used.end(), result.shape.begin(), result.shape.end());
    }
    for (const Step& step : plan.steps) {
        if (const auto* fill = std::get_if<Fill>(&step); fill != nullptr && fill->value)
            used.push_back(*fill->value);
        if (const auto* fourier = std::get_if<Fourier>(&step))
            used.insert(used.end(), {fourier->length, fourier->rows});
        const auto* launch = std::get_if<Launch>(&step);
        if (launch == nullptr) continue;
        used.push_back(launch->blocks);
        for (const Transfer& transfer : launch->transfers) used.push_back(transfer.elements);
        for (const Argument& argument : launch->arguments) {
            if (argument.kind == Argument::Kind::scalar) used.push_back(argument.id);
        }
    }
    return used;
}

}  // namespace gk::plan
