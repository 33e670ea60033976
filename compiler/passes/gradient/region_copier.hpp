// Makes regions again at the place where a builder stands: a whole program in a new one, or one
// pass of a loop elsewhere in its own.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <unordered_map>

#include "compiler/ir/graph_builder.hpp"
#include "compiler/passes/gradient/ways.hpp"

namespace gk::passes {

class RegionCopier {
public:
    /// Sees each node with its operands already copied, and the block that it is from. It may give
    /// the node's copy.
    using Hook = std::function<std::optional<ir::NodeId>(ir::BlockId, const ir::Node&)>;

    /// `from` may be the builder's own program.
    RegionCopier(ir::GraphBuilder& to, const ir::Program& from, Hook hook = {})
        : to_(to), from_(from), hook_(std::move(hook)) {}

    /// Into a builder that has the same slots.
    void copy_all() { copy_region(0); }
    /// A pass that has run before and went round again, without its assertions. It works on `state`
    /// in place of the slots that the loop carries, and on new slots in place of the others that it
    /// assigns.
    void copy_pass(const ir::Region::Loop& loop, std::span<const ir::SlotId> state);

    /// The same for a counted loop, in parts, so that the copy can be a counted loop too. The
    /// head's test is left to the caller.
    void copy_head(const ir::Region::Loop& loop, ir::BlockId head,
                   std::span<const ir::SlotId> state);
    void copy_block(ir::BlockId id);

    /// By the original.
    [[nodiscard]] const std::unordered_map<ir::NodeId, ir::NodeId>& copies() const {
        return copies_;
    }

private:
    [[nodiscard]] bool is_in_place() const { return &from_ == &to_.program; }
    [[nodiscard]] ir::SlotId slot_for(ir::SlotId slot) const;
    ir::NodeId node_for(ir::NodeId id);
    ir::NodeId copy_node(ir::NodeId id);
    void replace_slots(const ir::Region::Loop& loop, std::span<const ir::SlotId> state);
    /// Returns whether control can go on after it.
    bool copy_scope(ir::RegionId body);
    void copy_branch(const ir::Region::Branch& branch);
    void copy_region(ir::RegionId id);

    ir::GraphBuilder& to_;
    const ir::Program& from_;
    Hook hook_;
    Ways ways_;
    std::unordered_map<ir::NodeId, ir::NodeId> copies_;
    std::map<ir::SlotId, ir::SlotId> slots_;                 ///< those that are replaced
    std::map<ir::RegionId, ir::RegionId> loops_;             ///< the copies of loops' bodies
    std::map<ir::RegionId, std::vector<ir::BlockId>> ends_;  ///< that leave each scope
};

}  // namespace gk::passes
