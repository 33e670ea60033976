#include "compiler/passes/reach.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/passes/reach/values.hpp"

namespace gk::passes {
namespace {

using reach::Number;
using reach::Obstacle;
using reach::Value;

/// Host loops are followed pass by pass for this many nodes, which takes some tens of milliseconds
/// and covers any stencil that is repeated as often as a chunk could have neighbours.
constexpr std::size_t max_followed_nodes = 200'000;
/// No array has more elements.
constexpr std::int64_t longest_axis = std::int64_t{1} << 48;

constexpr Obstacle unbounded{
    ir::no_site,
    "reaches further along an axis that is cut into chunks with each pass of a loop, "
    "or by a branch on elements"};

/// Empty where nothing has been assigned.
using Slots = std::vector<std::optional<Value>>;

/// Makes `known` hold for `other` too. Returns whether that changed it.
bool widen(std::optional<Value>& known, const std::optional<Value>& other) {
    if (!other) return false;
    if (!known) {
        known = other;
        return true;
    }
    const Value before = *known;
    Value& value = *known;
    value.inherit_obstacles(*other);
    value.ends.take_in(other->ends);
    value.number = either(value.number, other->number);
    for (std::size_t axis = 0; axis < value.shape.size(); ++axis)
        value.shape[axis] = either(value.shape[axis], other->shape[axis]);
    const bool varies = std::ranges::count(value.shape, Number::varying()) > 0;
    if (value.run != other->run || varies) value.block(unbounded);
    if (value.run != other->run || varies || value.shift != other->shift) value.shift.reset();
    return value.number != before.number || value.shape != before.shape ||
           value.shift != before.shift || value.ends.wraps != before.ends.wraps ||
           value.ends.obstacle.has_value() != before.ends.obstacle.has_value() ||
           value.obstacle.has_value() != before.obstacle.has_value() ||
           value.reduction.has_value() != before.reduction.has_value();
}

/// Runs the program on what is known of its values. Where a branch cannot be told, or a loop goes
/// on for long, it takes every way until nothing new is learned.
class Follower {
public:
    Follower(const ir::SegmentedProgram& program, const Split& split)
        : program_(program),
          split_(split),
          lengths_{split.least, split.most.value_or(longest_axis)} {}

    Value result(std::size_t index) {
        std::optional<Value> found;
        pending_.emplace_back(0, arguments());
        while (!pending_.empty()) {
            auto [block, slots] = std::move(pending_.back());
            pending_.pop_back();
            const ir::Segment& segment = program_.segments[block];
            run(segment, slots);
            if (segment.exit.next) {
                leave(segment.exit, *segment.exit.next, slots);
            } else {
                widen(found, slots[program_.results[index]]);
            }
        }
        if (!found) refuse({ir::no_site, "never ends"});
        return *found;
    }

    /// The reduction is the likelier cause, unless reductions are allowed.
    void require_unblocked(const Value& value) const {
        if (value.reduction && !(split_.may_reduce && value.obstacle)) refuse(*value.reduction);
        if (value.obstacle) refuse(*value.obstacle);
        if (value.ends.obstacle && split_.has_ends) refuse(*value.ends.obstacle);
    }

    [[noreturn]] void refuse(const Obstacle& obstacle) const {
        fail_at(program_.sites, obstacle.site, dsl::ErrorKind::context,
                fmt::format("this {}, so its result would depend on the chunks", obstacle.deed),
                "put that axis in one chunk, or work this part out first and pass it in");
    }

private:
    [[nodiscard]] Slots arguments() const {
        Slots slots(program_.slots.size());
        for (std::size_t i = 0; i < program_.arguments.size(); ++i) {
            const ir::Slot& form = program_.slots[program_.arguments[i]];
            const auto& [facts, cut, growth] = split_.arguments[i];
            Value& value = slots[program_.arguments[i]].emplace();
            if (form.host) value.number = Number::of({form.dtype, facts.bits});
            for (int axis = 0; axis < form.rank; ++axis)
                value.shape.push_back(axis == cut ? Number::length(growth)
                                                  : Number::of(facts.sizes[axis]));
            if (cut) value.run = {0, growth};
        }
        return slots;
    }

    void run(const ir::Segment& segment, Slots& slots) {
        std::vector<Value> values;
        values.reserve(segment.graph.size());
        for (const ir::Node& node : segment.graph) {
            if (node.kind == ir::NodeKind::input) {
                // No run reads a slot before it is assigned.
                values.push_back(slots[segment.inputs[input_index(node)].slot].value_or(
                    Value{.shape = std::vector(node.rank, Number::of(1))}));
                continue;
            }
            if (node.kind == ir::NodeKind::assertion)
                require_unblocked(values[asserted(segment.graph, node)]);
            values.push_back(value_of(node, values, lengths_));
        }
        for (const auto& [slot, node] : segment.outputs) {
            Value& value = slots[slot].emplace(values[node]);
            if (!program_.slots[slot].host) {
                value.number = {};
            } else if (!segment.graph[node].host && value.is_blocked()) {
                value.number = Number::varying();
            }
        }
        followed_nodes_ += segment.graph.size() + 1;
    }

    /// `assert(all(c))` holds for the whole just if it holds for each chunk.
    static ir::NodeId asserted(const ir::Graph& graph, const ir::Node& assertion) {
        const ir::Node& condition = graph[source_of(assertion)];
        const bool is_all = condition.kind == ir::NodeKind::reduce &&
                            ir::FoldParts(condition).combiner == ir::Combiner::minimum;
        return is_all ? ir::FoldParts(condition).arrays[0] : source_of(assertion);
    }

    void leave(const ir::Exit& exit, ir::BlockId next, const Slots& slots) {
        if (!exit.condition) {
            go_to(next, slots);
            return;
        }
        const Value condition = slots[*exit.condition].value_or(Value{});
        require_unblocked(condition);
        has_forked_ = has_forked_ || !condition.number.is_known();
        if (!condition.number.is(0)) go_to(next, slots);
        if (!condition.number.is(1)) go_to(exit.otherwise, slots);
    }

    void go_to(ir::BlockId block, const Slots& slots) {
        if (!has_forked_ && followed_nodes_ < max_followed_nodes) {
            pending_.emplace_back(block, slots);
            return;
        }
        auto [entry, has_changed] = entries_.try_emplace(block, slots);
        for (std::size_t slot = 0; slot < slots.size(); ++slot)
            has_changed = widen(entry->second[slot], slots[slot]) || has_changed;
        if (has_changed) pending_.emplace_back(block, entry->second);
    }

    const ir::SegmentedProgram& program_;
    const Split& split_;
    reach::Lengths lengths_;
    std::vector<std::pair<ir::BlockId, Slots>> pending_;
    std::map<ir::BlockId, Slots> entries_;  ///< what holds on every way into the block so far
    std::size_t followed_nodes_ = 0;
    bool has_forked_ = false;
};

std::int64_t clamped(reach::Exact count) {
    return static_cast<std::int64_t>(std::clamp<reach::Exact>(count, 0, longest_axis));
}

}  // namespace

Reach reach_of(const ir::SegmentedProgram& program, const Split& split, std::size_t result) {
    Follower follower(program, split);
    const Value value = follower.result(result);
    Reach found{
        .axis = value.cut_axis(), .depth = clamped(value.ends.depth), .wraps = value.ends.wraps};
    for (const Number& size : value.shape)
        found.shape.push_back(size.is_known() ? std::optional(size.offset()) : std::nullopt);
    found.is_reduced = split.may_reduce && value.reduction && !value.obstacle && !found.axis;
    if (!found.is_reduced) follower.require_unblocked(value);
    if (!found.axis) return found;
    const Number& size = value.shape[*found.axis];
    if (!size.has_slope(1))
        follower.refuse({ir::no_site, "repeats an axis that is cut into chunks"});
    found.growth = size.offset();
    found.front = clamped(value.run.first);
    found.back = clamped(size.offset() - value.run.end);
    return found;
}

}  // namespace gk::passes
