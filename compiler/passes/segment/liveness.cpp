// Which slots' values are still to be read, at each place in a program.
#include <set>

#include "compiler/passes/segment/steps.hpp"

namespace gk::passes {
namespace {

using namespace ir;
using SlotSet = std::set<SlotId>;

SlotSet live_after(const SegmentedProgram& program, const Exit& exit,
                   const std::vector<SlotSet>& live_before) {
    SlotSet live = exit.next ? live_before[*exit.next]
                             : SlotSet(program.results.begin(), program.results.end());
    if (exit.condition)
        live.insert(live_before[exit.otherwise].begin(), live_before[exit.otherwise].end());
    return live;
}

/// Returns the slots that are live as each segment starts.
std::vector<SlotSet> mark_last_uses(SegmentedProgram& program) {
    std::vector<SlotSet> live_before(program.segments.size());
    for (bool changed = true; changed;) {
        changed = false;
        for (BlockId block = live_before.size(); block-- > 0;) {
            Segment& segment = program.segments[block];
            SlotSet live = live_after(program, segment.exit, live_before);
            for (const Assignment& output : segment.outputs) live.erase(output.slot);
            for (Segment::Input& input : segment.inputs)
                input.last_use = live.insert(input.slot).second;
            changed = changed || live != live_before[block];
            live_before[block] = std::move(live);
        }
    }
    return live_before;
}

void drop_unread_outputs(SegmentedProgram& program, const std::vector<SlotSet>& live_before) {
    for (Segment& segment : program.segments) {
        // These two refer to outputs, and the last segment's are the results.
        if (segment.repetition || !segment.prints.empty() || !segment.exit.next) continue;
        const SlotSet live = live_after(program, segment.exit, live_before);
        std::erase_if(segment.outputs, [&](const Assignment& output) {
            return !live.contains(output.slot) && output.slot != segment.exit.condition;
        });
    }
}

}  // namespace

void apply_liveness(SegmentedProgram& program) {
    drop_unread_outputs(program, mark_last_uses(program));
}

}  // namespace gk::passes
