// The test at the head of a `while` would be a launch of its own in each pass. Made at the end of
// the pass before, it shares the launch that computes what it tests.
#include <algorithm>
#include <map>
#include <set>

#include "compiler/passes/segment/steps.hpp"

namespace gk::passes {
namespace {

using namespace ir;

/// Whether it does a little work on the device's scalars, and otherwise only hands values on.
bool is_test(const Segment& segment) {
    const auto is_work = [](const Node& node) {
        return node.kind != NodeKind::input && !node.host;
    };
    const auto is_light = [](const Node& node) {
        return node.kind == NodeKind::input || (node.host && !has_effect(node.kind)) ||
               (node.kind == NodeKind::elementwise && node.rank == 0);
    };
    return segment.prints.empty() && std::ranges::all_of(segment.graph, is_light) &&
           std::ranges::any_of(segment.graph, is_work);
}

/// Nothing if the host would have to read a value back in between.
std::optional<Segment> joined(Segment pass, const Segment& test) {
    Nodes copies;
    for (Node node : test.graph) {
        if (node.kind == NodeKind::input) {
            const SlotId slot = test.inputs[input_index(node)].slot;
            const auto given = std::ranges::find(pass.outputs, slot, &Assignment::slot);
            if (given != pass.outputs.end() && pass.graph[given->value].host != node.host)
                return std::nullopt;
            const auto read = std::ranges::find_if(pass.graph, [&](const Node& own) {
                return own.kind == NodeKind::input && pass.inputs[input_index(own)].slot == slot;
            });
            if (given != pass.outputs.end() || read != pass.graph.end()) {
                copies.push_back(given != pass.outputs.end() ? given->value
                                                             : read - pass.graph.begin());
                continue;
            }
            node.attributes[0] = std::ssize(pass.inputs);
            pass.inputs.push_back({slot});
        }
        for (NodeId& operand : node.operands) operand = copies[operand];
        copies.push_back(pass.graph.size());
        pass.graph.push_back(std::move(node));
    }
    for (const Assignment& output : test.outputs) {
        std::erase_if(pass.outputs, [&](const Assignment& own) { return own.slot == output.slot; });
        pass.outputs.push_back({output.slot, copies[output.value]});
    }
    pass.exit = test.exit;
    return pass;
}

}  // namespace

void test_early(SegmentedProgram& program) {
    std::vector<Segment>& segments = program.segments;
    for (BlockId id = 0; id < segments.size(); ++id) {
        const Exit exit = segments[id].exit;
        if (exit.condition || !exit.next || *exit.next >= id || !segments[id].prints.empty() ||
            !is_test(segments[*exit.next]))
            continue;
        // Control only goes back to a loop's start, so what follows the test must come before this
        // pass.
        const Segment& test = segments[*exit.next];
        if (test.exit.condition || test.exit.next != *exit.next + 1 || test.exit.next == id)
            continue;
        std::optional<Segment> both = joined(segments[id], test);
        if (!both) continue;
        // Only the test read these, and a value in two slots could not be overwritten in place.
        std::set<SlotId> unread;
        for (const Segment::Input& input : test.inputs) unread.insert(input.slot);
        for (const Segment& other : segments) {
            if (&other == &test) continue;
            for (const Segment::Input& input : (&other == &segments[id] ? *both : other).inputs)
                unread.erase(input.slot);
            if (other.exit.condition) unread.erase(*other.exit.condition);
        }
        for (const SlotId slot : program.results) unread.erase(slot);
        for (const Assignment& output : test.outputs) unread.erase(output.slot);
        std::erase_if(both->outputs,
                      [&](const Assignment& own) { return unread.contains(own.slot); });
        segments[id] = std::move(*both);
    }
}

}  // namespace gk::passes
