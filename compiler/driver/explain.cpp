// A planned call in words. Each plan speaks for itself, and this adds the control flow between
// them.
#include "compiler/plan/explain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "compiler/driver/dry_run.hpp"
#include "compiler/plan/planner.hpp"
#include "compiler/program/listing.hpp"

namespace gk::driver {
namespace {

using Blocks = std::vector<ir::BlockId>;

Blocks successors(const ir::Exit& exit) {
    if (exit.condition) return {exit.otherwise, *exit.next};
    return exit.next ? Blocks{*exit.next} : Blocks{};
}

/// The segments that can run. Each comes before those that it leads to, except at a loop's end.
Blocks in_running_order(const ir::SegmentedProgram& program) {
    Blocks finished;
    std::set<ir::BlockId> seen{0};
    for (Blocks path{0}; !path.empty();) {
        const Blocks next = successors(program.segments[path.back()].exit);
        const auto unseen = std::ranges::find_if(next, [&](auto id) { return !seen.contains(id); });
        if (unseen != next.end()) {
            seen.insert(path.emplace_back(*unseen));
        } else {
            finished.push_back(path.back());
            path.pop_back();
        }
    }
    std::ranges::reverse(finished);
    return finished;
}

/// The segments of the loop that starts at `blocks[0]`: those that lead back to it. None if no loop
/// starts there.
Blocks loop_at(const ir::SegmentedProgram& program, std::span<const ir::BlockId> blocks) {
    std::set<ir::BlockId> inside;
    const auto leads_back = [&](ir::BlockId id) { return id == blocks[0] || inside.contains(id); };
    for (std::size_t before = 1; std::exchange(before, inside.size()) != inside.size();) {
        for (const ir::BlockId block : blocks) {
            if (std::ranges::any_of(successors(program.segments[block].exit), leads_back))
                inside.insert(block);
        }
    }
    Blocks loop;
    std::ranges::copy_if(blocks, std::back_inserter(loop),
                         [&](ir::BlockId id) { return inside.contains(id); });
    return loop;
}

std::string indented(const std::string& text) {
    std::string all;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) all += fmt::format("    {}\n", line);
    return all;
}

std::string why_left_out(const PlannedCall& planned, ir::BlockId block) {
    const auto failure = planned.failures.find(block);
    if (failure == planned.failures.end()) return "left out, as it follows one that is";
    return fmt::format("left out, as it fails with the sizes that it was tried with: {}: {}",
                       to_string(failure->second.span), failure->second.message);
}

std::string heading(const PlannedCall& planned, ir::BlockId block) {
    std::string text = fmt::format("segment {}", block);
    const auto part = planned.parts.find(block);
    if (!planned.runs.empty() && planned.runs[block] == 0)
        return text + ", which these arguments do not reach";
    if (!planned.runs.empty() && planned.runs[block] > 1)
        text += fmt::format(", {} times", planned.runs[block]);
    if (part != planned.parts.end() && part->second.is_guessed) text += ", with guessed sizes";
    return text;
}

std::string explain_segment(const PlannedCall& planned, ir::BlockId block) {
    const auto part = planned.parts.find(block);
    const ir::Exit& exit = planned.program.segments[block].exit;
    return fmt::format("{}\n{}{}\n", heading(planned, block),
                       part == planned.parts.end()
                           ? why_left_out(planned, block) + '\n'
                           : explain(part->second.plan, part->second.values, planned.program.sites),
                       exit.condition
                           ? fmt::format("then segment {} or {}", *exit.next, exit.otherwise)
                       : exit.next ? fmt::format("then segment {}", *exit.next)
                                   : "then it returns");
}

std::string explain_blocks(const PlannedCall& planned, Blocks blocks) {
    std::string text;
    while (!blocks.empty()) {
        const Blocks loop = loop_at(planned.program, blocks);
        const std::string first = explain_segment(planned, blocks[0]);
        blocks.erase(blocks.begin());
        if (loop.empty()) {
            text += first;
            continue;
        }
        text +=
            "loop\n" + indented(first + explain_blocks(planned, {loop.begin() + 1, loop.end()}));
        std::erase_if(blocks, [&](ir::BlockId id) { return std::ranges::count(loop, id) > 0; });
    }
    return text;
}

}  // namespace

std::string explain(const PlannedCall& planned) {
    const Blocks blocks = in_running_order(planned.program);
    if (blocks.size() > 1 || !planned.parts.contains(0)) return explain_blocks(planned, blocks);
    const PlannedCall::Part& only = planned.parts.at(0);
    return explain(only.plan, only.values, planned.program.sites);
}

std::string list_routines(const PlannedCall& planned) {
    std::string text;
    for (const auto& [block, part] : planned.parts) {
        const std::string segment =
            planned.parts.size() > 1 ? fmt::format("segment {}, ", block) : "";
        int launches = 0;
        for (const plan::Step& step : part.plan.steps) {
            if (const auto* launch = std::get_if<plan::Launch>(&step))
                text += fmt::format("{}{}launch {}: {}\n{}", text.empty() ? "" : "\n", segment,
                                    ++launches, launch->layout, listing(launch->routine));
        }
    }
    return text;
}

std::string list_fusion(const PlannedCall& planned, const plan::DeviceLimits& limits) {
    std::string text;
    for (const auto& [block, part] : planned.parts) {
        if (planned.parts.size() > 1) text += fmt::format("segment {}\n", block);
        text += plan::list_fusion(planned.program, planned.program.segments[block], part.inputs,
                                  limits);
    }
    return text;
}

std::string omissions(const PlannedCall& planned) {
    std::string text;
    for (const ir::BlockId block : in_running_order(planned.program)) {
        if (!planned.parts.contains(block))
            text += fmt::format("// segment {} is {}\n", block, why_left_out(planned, block));
    }
    return text;
}

}  // namespace gk::driver
