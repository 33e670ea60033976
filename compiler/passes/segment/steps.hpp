// The steps of cutting a program into segments that have files of their own.
#pragma once

#include <cstddef>
#include <map>

#include "compiler/passes/counted_loop.hpp"

namespace gk::passes {

/// By the blocks of their work.
std::map<ir::BlockId, CountedLoop> counted_loops(const ir::Program& program);
/// Gives that block's segment its `repetition`, if its passes differ in their arrays alone. `local`
/// has the segment's node for each of the program's.
void add_repetition(ir::Segment& segment, const ir::Program& program, const CountedLoop& loop,
                    const std::map<ir::NodeId, ir::NodeId>& local);

/// Turns each `print` node into outputs, and an entry in its segment's `prints`.
void take_out_prints(ir::SegmentedProgram& program);

/// Lets the last segment of a pass do the device's work on the next pass's condition.
void test_early(ir::SegmentedProgram& program);

/// Marks each input that nothing reads later, and drops each output that nothing reads before its
/// slot is assigned again.
void apply_liveness(ir::SegmentedProgram& program);

/// A table over all pairs, such as of distances, may be named in one segment and used in another.
/// Where it proves huge and cheap, it is then not stored, and each user makes it again. The slots
/// from `first_carrier` on are each assigned in one place alone.
void remake_pair_tables(ir::SegmentedProgram& program, std::size_t first_carrier);

}  // namespace gk::passes
