#include <fmt/ranges.h>

#include <array>

#include "compiler/plan/fuse/fusion_groups.hpp"

namespace gk::plan {
namespace {

using namespace ir;

std::string spell_buffers(const std::set<BufferId>& buffers, const Target& target) {
    std::vector<std::string> texts;
    for (const BufferId id : buffers) {
        const Buffer& buffer = target.plan.buffers[id];
        const bool is_input = buffer.kind == Buffer::Kind::input;
        texts.push_back(fmt::format(
            "{} {} ({} {})", is_input ? "input" : "buffer", is_input ? buffer.input : id,
            target.tracer.peek(target.tracer.at(buffer.elements)).as_int(), name_of(buffer.dtype)));
    }
    return texts.empty() ? "nothing" : fmt::format("{}", fmt::join(texts, ", "));
}

std::vector<std::int64_t> extents_shown(const std::vector<Axis>& axes, Tracer& tracer) {
    std::vector<std::int64_t> extents;
    for (const Size extent : extents_of(tracer, axes))
        extents.push_back(tracer.peek(extent).as_int());
    return extents;
}

}  // namespace

std::string listing(const FusionGroups& groups, const Target& target) {
    constexpr std::array kinds{"a kernel", "a sort", "a reduction by offsets", "a fill",
                               "a Fourier transform"};
    std::string text;
    int number = 0;
    for (const FusionGroup& group : groups) {
        const Kernel& kernel = group.kernel;
        text += fmt::format("group {}: {}\n", ++number, kinds.at(group.kind.index()));
        if (!kernel.sinks.empty()) {
            text += fmt::format("  domain    rows {}, points {}, folds {}\n",
                                extents_shown(kernel.parallel, target.tracer),
                                extents_shown(kernel.inner, target.tracer), kernel.folds.size());
        }
        text +=
            fmt::format("  reads     {}\n  writes    {}\n", spell_buffers(group.reads(), target),
                        spell_buffers(group.writes(), target));
        if (!group.reason.empty()) text += fmt::format("  ends      because {}\n", group.reason);
    }
    return text;
}

}  // namespace gk::plan
