#include "compiler/passes/segment.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "compiler/passes/segment/steps.hpp"

namespace gk::passes {
namespace {

using namespace ir;

/// Derives from the regions where control goes after each block.
class Flattener {
public:
    explicit Flattener(const Program& program) : program_(program), after_(program.regions.size()) {
        for (const Region& region : program.regions) {
            for (std::size_t i = 0; i < region.steps.size(); ++i) {
                if (const auto* scope = std::get_if<Region::Scope>(&region.steps[i]))
                    after_[scope->body] = std::get<BlockId>(region.steps[i + 1]);
            }
            if (const auto* loop = region.ends_with<Region::Loop>())
                after_[loop->body] = first_block(loop->body);
        }
    }

    [[nodiscard]] std::vector<Exit> exits() const {
        std::vector<Exit> all(program_.blocks.size());
        for (const Region& region : program_.regions) {
            for (std::size_t i = 0; i < region.steps.size(); ++i) {
                if (const auto* block = std::get_if<BlockId>(&region.steps[i]))
                    all[*block] = way_to(region, i + 1);
            }
        }
        return all;
    }

private:
    [[nodiscard]] BlockId first_block(RegionId region) const {
        return std::get<BlockId>(program_.regions[region].steps[0]);
    }

    /// To that step of the region, or past the last to its ending.
    [[nodiscard]] Exit way_to(const Region& region, std::size_t step) const {
        if (step < region.steps.size()) {
            if (const auto* block = std::get_if<BlockId>(&region.steps[step])) return {*block};
            return way_to(program_.regions[std::get<Region::Scope>(region.steps[step]).body], 0);
        }
        if (const auto* branch = region.ends_with<Region::Branch>())
            return {first_block(branch->yes), branch->condition, first_block(branch->no)};
        if (const auto* loop = region.ends_with<Region::Loop>()) return {first_block(loop->body)};
        if (const auto* leave = region.ends_with<Region::Leave>()) return {after_[leave->body]};
        return {};
    }

    const Program& program_;
    std::vector<BlockId> after_;  ///< where leaving each body leads
};

/// Drops the segments that only lead on to a later one.
void skip_empty(std::vector<Segment>& segments) {
    std::vector<Segment> kept;
    // Going backwards, places are counted from the end.
    std::vector<BlockId> from_end(segments.size());
    for (BlockId id = segments.size(); id-- > 0;) {
        const Exit exit = segments[id].exit;
        if (id > 0 && segments[id].graph.empty() && !exit.condition && exit.next > id) {
            from_end[id] = from_end[*exit.next];
        } else {
            from_end[id] = kept.size();
            kept.push_back(std::move(segments[id]));
        }
    }
    std::ranges::reverse(kept);
    const auto place = [&](BlockId id) -> BlockId { return kept.size() - 1 - from_end[id]; };
    for (Segment& segment : kept) {
        if (segment.exit.next) segment.exit.next = place(*segment.exit.next);
        if (segment.exit.condition) segment.exit.otherwise = place(segment.exit.otherwise);
    }
    segments = std::move(kept);
}

class Segmenter {
public:
    explicit Segmenter(const Program& program)
        : program_(program),
          exits_(Flattener(program).exits()),
          variables_(free_variables(program.graph)),
          needed_(program.blocks.size()),
          sizes_read_(program.blocks.size()),
          outputs_(program.blocks.size()),
          result_{{}, program.slots, program.arguments, program.results, program.sites} {
        for (BlockId block = 0; block < program.blocks.size(); ++block) {
            for (const auto& [slot, value] : program.blocks[block].assignments)
                writes_[slot].push_back({block, value});
        }
    }

    SegmentedProgram run() && {
        for (const SlotId slot : program_.results) need_slot(slot);
        for (const Exit& exit : exits_) {
            if (exit.condition) need_slot(*exit.condition);
        }
        for (NodeId id = 0; id < program_.graph.size(); ++id) {
            if (has_effect(program_.graph[id].kind))
                pending_.push_back({program_.block_of[id], id});
        }
        const std::map<BlockId, CountedLoop> counted = counted_loops(program_);
        for (const auto& [block, loop] : counted)
            pending_.insert(pending_.end(), {{block, loop.count}, {block, loop.end}});
        find_needs();
        for (BlockId block = 0; block < needed_.size(); ++block) {
            const auto loop = counted.find(block);
            result_.segments.push_back(
                extract(block, loop == counted.end() ? nullptr : &loop->second));
        }
        take_out_prints(result_);
        remake_pair_tables(result_, program_.slots.size());
        skip_empty(result_.segments);
        test_early(result_);
        apply_liveness(result_);
        return std::move(result_);
    }

private:
    struct Use {
        BlockId block;
        NodeId node;
    };

    [[nodiscard]] bool is_made_again(const Node& node) const {
        switch (node.kind) {
            case NodeKind::constant:
            case NodeKind::table:
            case NodeKind::opaque:
            case NodeKind::iota:
            case NodeKind::rearrange:
            case NodeKind::broadcast:
            case NodeKind::slice:
            case NodeKind::windows:
            case NodeKind::mark:
            case NodeKind::stop_gradient: return true;
            case NodeKind::elementwise:
                return node.op == Op::real || node.op == Op::imag ||
                       (node.op == Op::cast && is_half(program_.graph[node.operands[0]].dtype));
            case NodeKind::input:
            case NodeKind::dim:
            case NodeKind::stretch:
            case NodeKind::position:
            case NodeKind::reshape:
            case NodeKind::concat:
            case NodeKind::pad:
            case NodeKind::gather:
            case NodeKind::update:
            case NodeKind::reduce:
            case NodeKind::scan:
            case NodeKind::group_reduce:
            case NodeKind::scatter:
            case NodeKind::sort:
            case NodeKind::fourier:
            case NodeKind::variable:
            case NodeKind::loop:
            case NodeKind::result:
            case NodeKind::require:
            case NodeKind::print:
            case NodeKind::assertion:
            case NodeKind::gradient: return false;
        }
        unexpected(node);
    }

    /// The block that computes the node for a use in `block`. A size is read where its array is
    /// made, unless the array comes to this block anyway.
    [[nodiscard]] BlockId home(NodeId id, BlockId block) const {
        const Node& node = program_.graph[id];
        // The inside of a fn's loop has no value that a slot could hold.
        if (is_made_again(node) || !variables_[id].empty()) return block;
        if (node.kind != NodeKind::dim) return program_.block_of[id];
        return sizes_read_[block].contains(id) ? block : home(DimParts(node).array, block);
    }

    /// Sizes wait until last, when it is known which arrays each block has.
    void find_needs() {
        std::vector<Use> sizes;
        while (!pending_.empty() || !sizes.empty()) {
            const bool is_late = pending_.empty();
            std::vector<Use>& list = is_late ? sizes : pending_;
            const Use use = list.back();
            list.pop_back();
            const Node& node = program_.graph[use.node];
            if (node.kind == NodeKind::dim && !is_late) {
                sizes.push_back(use);
                continue;
            }
            if (node.kind == NodeKind::dim && !needed_[use.block].contains(use.node) &&
                needed_[use.block].contains(DimParts(node).array))
                sizes_read_[use.block].insert(use.node);
            need(use);
        }
    }

    void need_slot(SlotId slot) {
        for (const Use& write : std::exchange(writes_[slot], {})) {
            outputs_[write.block].push_back({slot, write.node});
            pending_.push_back(write);
        }
    }

    void need(Use use) {
        if (!needed_[use.block].insert(use.node).second) return;
        const Node& node = program_.graph[use.node];
        if (const BlockId source = home(use.node, use.block); source != use.block) {
            const auto [carrier, is_new] = carriers_.emplace(use.node, result_.slots.size());
            if (!is_new) return;
            result_.slots.push_back({node.dtype, node.rank, node.host});
            writes_[carrier->second] = {{source, use.node}};
            need_slot(carrier->second);
            return;
        }
        if (node.kind == NodeKind::input) need_slot(input_index(node));
        for (const NodeId operand : node.operands) pending_.push_back({use.block, operand});
    }

    Segment extract(BlockId block, const CountedLoop* loop) {
        Segment segment{.exit = exits_[block]};
        std::map<NodeId, NodeId> local;
        for (const NodeId id : needed_[block]) {
            Node node = program_.graph[id];
            if (home(id, block) != block) {
                node = {.kind = NodeKind::input,
                        .dtype = node.dtype,
                        .rank = node.rank,
                        .attributes = {carriers_.at(id)},
                        .host = node.host,
                        .site = node.site};
            }
            if (node.kind == NodeKind::input) {
                segment.inputs.push_back({input_index(node)});
                node.attributes[0] = std::ssize(segment.inputs) - 1;
            }
            for (NodeId& operand : node.operands) operand = local.at(operand);
            local[id] = segment.graph.size();
            segment.graph.push_back(std::move(node));
        }
        for (const auto& [slot, value] : outputs_[block])
            segment.outputs.push_back({slot, local.at(value)});
        if (loop != nullptr) add_repetition(segment, program_, *loop, local);
        return segment;
    }

    const Program& program_;
    std::vector<Exit> exits_;
    std::vector<Nodes> variables_;
    std::map<SlotId, std::vector<Use>> writes_;  ///< of the slots that nothing has needed yet
    std::vector<Use> pending_;
    std::vector<std::set<NodeId>> needed_;
    std::vector<std::set<NodeId>> sizes_read_;  ///< by block: of arrays that it does not make
    std::vector<std::vector<Assignment>> outputs_;
    std::map<NodeId, SlotId> carriers_;
    SegmentedProgram result_;
};

}  // namespace

SegmentedProgram segment(const Program& program) { return Segmenter(program).run(); }

}  // namespace gk::passes
