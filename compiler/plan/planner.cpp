#include "compiler/plan/planner.hpp"

#include <algorithm>

#include "compiler/plan/expand/expansion.hpp"
#include "compiler/plan/fuse/fusion_groups.hpp"
#include "compiler/plan/fuse/rescaling.hpp"
#include "compiler/plan/fuse/stencil_form.hpp"
#include "compiler/plan/fuse/ties.hpp"
#include "compiler/plan/fuse/turns.hpp"
#include "compiler/plan/lifetimes.hpp"
#include "compiler/plan/schedule/scheduler.hpp"
#include "compiler/plan/schedule/transfers.hpp"
#include "support/stack.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// A strategy may put launches of its own before the one that it gives.
void add_steps(FusionGroup& group, const Target& target) {
    std::vector<Step>& steps = target.plan.steps;
    const std::size_t first = steps.size();
    if (const auto* fill = std::get_if<Fill>(&group.kind)) {
        steps.emplace_back(*fill);
    } else if (const auto* fourier = std::get_if<Fourier>(&group.kind)) {
        steps.emplace_back(*fourier);
    } else if (const auto* sort = std::get_if<Sort>(&group.kind)) {
        add_sort(*sort, group.kernel, target);
    } else if (const auto* offsets = std::get_if<Offsets>(&group.kind)) {
        steps.emplace_back(schedule_ragged(group.kernel, *offsets, target));
    } else {
        Launch last = schedule(group.kernel, target);
        if (last.transfers.empty()) last.transfers = transfers_of(group.kernel, last, target);
        steps.emplace_back(std::move(last));
    }
    if (auto* last = std::get_if<Launch>(&steps.back())) last->reason = std::move(group.reason);
    for (Step& step : std::span(steps).subspan(first)) {
        if (auto* launch = std::get_if<Launch>(&step)) {
            launch->folds = group.kernel.folds.size();
            launch->sites.assign(group.sites.begin(), group.sites.end());
        }
    }
}

/// Makes one plan, in one of two ways.
class Planner {
public:
    Planner(const SegmentedProgram& program, const Segment& given, Tracer& tracer,
            const DeviceLimits& limits, const Remedies& remedies, const StopSignal& stop)
        : program_(program),
          target_{tracer, limits, plan_},
          given_shapes_(given.graph, program.sites, tracer),
          spelled_out_(expanded(given, program.sites, given_shapes_, limits)),
          segment_(spelled_out_ ? *spelled_out_ : given),
          shapes_(spelled_out_ ? Shapes(segment_.graph, program.sites, tracer)
                               : std::move(given_shapes_)),
          cuts_(segment_, program.sites, shapes_, stop),
          products_(segment_, shapes_, limits, cuts_),
          rescaling_(segment_.graph, shapes_, limits, products_, cuts_),
          ties_(segment_, shapes_, limits, products_, rescaling_, remedies, cuts_),
          storage_(segment_, shapes_, cuts_, tracer, plan_),
          fusion_{segment_.graph, shapes_,    cuts_, storage_,  tracer,  limits,
                  products_,      rescaling_, ties_, refusals_, target_, stop} {}

    /// If it gives any remedies, the groups are of no use, and another planner must start with
    /// those.
    Remedies fuse() {
        add_results([&](NodeId output) { return storage_.place_output(output); });
        groups_ = make_groups(fusion_);
        Remedies further = ties_.further_remedies();
        if (further.empty())
            groups_ = with_turning_copies(merge_siblings(std::move(groups_), target_), target_);
        return further;
    }

    /// After `fuse`.
    Plan one_pass() && {
        for (FusionGroup& group : groups_) {
            fusion_.stop.throw_if_stopped();
            add_steps(group, target_);
        }
        const auto* last =
            groups_.empty() ? nullptr : std::get_if<FusionGroup::Plain>(&groups_.back().kind);
        if (last != nullptr && !last->overwrites)
            note_replaceable_inputs(plan_, groups_.back().kernel);
        return std::move(plan_);
    }

    /// Of a loop of stencil steps.
    std::optional<Plan> several_passes() && {
        const std::optional<Stencil> stencil =
            segment_.repetition ? as_stencil(fusion_, segment_) : std::nullopt;
        std::optional<SeveralPasses> passes =
            stencil ? schedule_stencil(*stencil, target_) : std::nullopt;
        if (!passes) return std::nullopt;
        passes->launch.reason = "the rims of its tiles have gone stale";
        const std::set<SiteId> sites(stencil->kernel.sites.begin(), stencil->kernel.sites.end());
        std::ranges::remove_copy(sites, std::back_inserter(passes->launch.sites), no_site);
        plan_.steps.emplace_back(std::move(passes->launch));
        auto sink = stencil->kernel.sinks.begin();
        add_results([&](NodeId /*field*/) { return sink++->buffer; });
        ExprId& count = plan_.results[segment_.repetition->count].scalar;
        count = (target_.tracer.at(count) - 1 + passes->count).id;
        return std::move(plan_);
    }

    /// After `fuse`.
    std::string fusion_listing() && { return listing(groups_, target_); }

private:
    void add_results(const std::function<BufferId(NodeId)>& buffer_of) {
        for (const auto& [slot, node] : segment_.outputs) {
            Result& result =
                plan_.results.emplace_back(Result{.scalar = target_.tracer.size(0).id});
            if (segment_.graph[node].host && program_.slots[slot].host) {
                result.scalar = shapes_.host(node).id;
                continue;
            }
            result.buffer = buffer_of(node);
            for (const Size size : shapes_[node]) result.shape.push_back(size.id);
        }
    }

    const SegmentedProgram& program_;
    Plan plan_;
    Target target_;
    Shapes given_shapes_;
    std::optional<Segment> spelled_out_;
    const Segment& segment_;
    Shapes shapes_;
    Cuts cuts_;
    Products products_;
    Rescaling rescaling_;
    Ties ties_;
    Storage storage_;
    Refusals refusals_;
    Fusion fusion_;
    FusionGroups groups_;
};

/// What `finish` makes of the first planner whose fusion needs no further remedy.
template <typename Result>
Result after_fusion(const SegmentedProgram& program, const Segment& segment, Tracer& tracer,
                    const DeviceLimits& limits, const StopSignal& stop,
                    Result (Planner::*finish)() &&) {
    for (Remedies remedies;;) {
        Planner planner(program, segment, tracer, limits, remedies, stop);
        Remedies further = planner.fuse();
        if (further.empty()) return (std::move(planner).*finish)();
        for (const auto& [id, remedy] : further) remedies[id] = remedy;
    }
}

}  // namespace

Plan make_plan(const SegmentedProgram& program, const Segment& segment,
               std::span<const InputFacts> inputs, const DeviceLimits& limits,
               const StopSignal& stop) {
    return with_ample_stack([&] {
        Tracer tracer(inputs, limits.is_generic);
        std::optional<Plan> plan;
        if (!limits.is_generic && may_be_stencil(segment))
            plan = Planner(program, segment, tracer, limits, {}, stop).several_passes();
        if (!plan) plan = after_fusion(program, segment, tracer, limits, stop, &Planner::one_pass);
        add_lifetimes(*plan);
        plan->tape = std::move(tracer).finish();
        plan->tape.prune(expressions_used(*plan));
        return std::move(*plan);
    });
}

std::string list_fusion(const SegmentedProgram& program, const Segment& segment,
                        std::span<const InputFacts> inputs, const DeviceLimits& limits) {
    return with_ample_stack([&] {
        Tracer tracer(inputs, limits.is_generic);
        const StopSignal never;
        return after_fusion(program, segment, tracer, limits, never, &Planner::fusion_listing);
    });
}

std::vector<InputFacts> infer_outputs(const SegmentedProgram& program, const Segment& segment,
                                      std::span<const InputFacts> inputs, bool is_generic) {
    Tracer tracer(inputs, is_generic);
    const Shapes shapes(segment.graph, program.sites, tracer);
    std::vector<InputFacts> outputs;
    for (const Assignment& output : segment.outputs) {
        InputFacts& facts = outputs.emplace_back();
        if (segment.graph[output.value].host)
            facts.bits = tracer.peek(shapes.host(output.value)).bits;
        const Shape strides = row_major_strides(tracer, shapes[output.value]);
        for (std::size_t axis = 0; axis < strides.size(); ++axis) {
            facts.sizes[axis] = tracer.peek(shapes[output.value][axis]).as_int();
            facts.strides[axis] = tracer.peek(strides[axis]).as_int();
        }
    }
    return outputs;
}

}  // namespace gk::plan
