// Appends nodes to a program: infers ranks, folds constants, and merges equal nodes of a block.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "compiler/ir/id_table.hpp"
#include "compiler/ir/program.hpp"

namespace gk::ir {

/// The most operations that a call or a statement may have, with every definition inlined.
inline constexpr std::size_t max_nodes = 500'000;

/// As SortParts has them. Without a count or ranks, whole rows are sorted.
struct SortOptions {
    bool is_descending = false;
    std::optional<NodeId> count;
    std::optional<NodeId> ranks;  ///< they broadcast to the rows, and their last size is the count
    std::optional<NodeId> limit;  ///< it spares the passes over digits that no key has
};

/// One piece of work gives both, and only those that are used.
struct Sorted {
    NodeId keys, positions;
};

class GraphBuilder {
public:
    /// A state to return to. The current block has no assignments yet.
    struct Checkpoint {
        std::size_t nodes, blocks, regions, slots;
        BlockId block;
    };

    GraphBuilder() { new_block(new_region({})); }

    Program program;
    // What new nodes are given.
    BlockId block = 0;
    SiteId site = no_site;
    MathMode math = MathMode::standard;

    /// Valid until the next node is added.
    const Node& operator[](NodeId id) const { return program.graph[id]; }
    [[nodiscard]] DType dtype(NodeId id) const { return program.graph[id].dtype; }
    [[nodiscard]] int rank(NodeId id) const { return program.graph[id].rank; }
    [[nodiscard]] std::optional<Scalar> constant_of(NodeId id) const;
    [[nodiscard]] bool is(NodeId id, double value) const;

    NodeId add(Node node);

    NodeId constant(Scalar value);
    NodeId integer(std::int64_t value) { return constant(Scalar::of_int(value)); }
    NodeId boolean(bool value) { return constant(Scalar::of_bool(value)); }
    /// A complex one is made of two constants, and is none itself.
    NodeId number(double value, DType type);
    /// What that combiner gives for no elements.
    NodeId identity(Combiner combiner, DType type);
    NodeId table(std::span<const std::int64_t> shape, std::span<const Scalar> elements, DType type);
    NodeId opaque(NodeId value);
    /// See `is_preference`.
    NodeId preference(NodeId condition);
    NodeId variable(DType type);

    /// The result has the operands' type, or is `bool` for comparisons and predicates.
    NodeId apply(Op op, Nodes operands);
    NodeId apply(Op op, DType result, Nodes operands);
    NodeId cast(NodeId x, DType type) { return apply(Op::cast, type, {x}); }
    NodeId select(NodeId condition, NodeId a, NodeId b) {
        return apply(Op::select, {condition, a, b});
    }
    NodeId both(NodeId a, NodeId b) { return apply(Op::bit_and, {a, b}); }
    NodeId either(NodeId a, NodeId b) { return apply(Op::bit_or, {a, b}); }
    NodeId negation(NodeId a) { return apply(Op::bit_not, {a}); }
    NodeId stretch(NodeId x, const Nodes& others);
    NodeId position(NodeId index, NodeId size, NodeId guard, bool counts_from_end);

    // Arithmetic on complex numbers is done on their parts as it is built. `apply` fails for an
    // operation that they lack.

    NodeId complex(NodeId real, NodeId imaginary) {
        return apply(Op::complex, complex_type(dtype(real)), {real, imaginary});
    }
    /// Part 0 or 1, in the shape of the whole.
    NodeId part(NodeId z, int which) {
        return apply(which == 0 ? Op::real : Op::imag, part_type(dtype(z)), {z});
    }
    /// Both parts, which may have that shape only when broadcast together.
    std::array<NodeId, 2> parts(NodeId z);
    /// A real number stays as it is.
    NodeId conjugate(NodeId z);
    NodeId fourier(NodeId x, FourierKind kind, NodeId length);

    NodeId dim(NodeId x, int axis);
    Nodes shape(NodeId x);
    NodeId product(std::span<const NodeId> sizes);
    NodeId iota(NodeId size);
    /// A vector laid along one axis of `rank`.
    NodeId along(NodeId vector, int axis, int rank);

    NodeId rearrange(NodeId x, Attributes axes);
    /// Adds axes of size 1 at the front, or at `position`.
    NodeId expand(NodeId x, int count, int position = 0);
    NodeId broadcast(NodeId x, const Nodes& sizes);
    NodeId reshape(NodeId x, const Nodes& sizes);
    NodeId slice(NodeId x, int axis, NodeId start, NodeId step, NodeId count);
    NodeId flip(NodeId x, int axis);
    NodeId concat(const Nodes& parts, int axis);
    NodeId pad(NodeId x, int axis, NodeId before, NodeId after, PadMode mode,
               std::optional<NodeId> value = {});
    NodeId windows(NodeId x, int axis, NodeId length);
    NodeId gather(NodeId x, NodeSpan positions);
    NodeId update(NodeId base, NodeId value, std::span<const Range> ranges);
    NodeId reduce(NodeId x, Combiner combiner, const Attributes& axes);
    /// See `FoldParts::estimate`.
    NodeId mended_sum(NodeId x, const Attributes& axes, NodeId estimate);
    NodeId group_reduce(NodeId x, Combiner combiner, NodeId offsets);
    NodeId scan(NodeId x, Combiner combiner, int axis, std::optional<NodeId> restarts = {});
    NodeId recurrence(NodeId a, NodeId b, int axis, std::optional<NodeId> restarts = {});
    /// A sum of f32 is taken in f64, since its terms may come one by one.
    NodeId scatter(NodeId base, Combiner combiner, NodeId values, NodeId guard, NodeSpan positions);
    /// Adds values to places that are all different, in the base's own type.
    NodeId scatter_once(NodeId base, NodeId values, NodeId guard, NodeSpan positions);
    /// Writes rows of `values` into new memory of those sizes, whose other rows must go unused.
    NodeId pack(const Nodes& sizes, NodeId values, NodeId guard, NodeId rows);
    /// Along the last axis. To put other arrays in the same order, gather them at the positions.
    Sorted sort(NodeId keys, const SortOptions& options = {});
    /// A fold by a fn of the user's. The lists are those of FoldParts, and `variables` has all the
    /// earlier ones, then all the later. `bounds` are its offsets or its restarts.
    NodeId custom_fold(NodeKind kind, const Attributes& axes, NodeSpan arrays, NodeSpan variables,
                       NodeSpan combined, NodeSpan identity, std::optional<NodeId> bounds = {});
    NodeId loop(NodeSpan initial, NodeSpan variables, NodeSpan next, NodeId condition,
                bool is_stoppable);
    NodeId result(NodeId of, std::size_t index, DType type);

    void require(NodeId condition, dsl::ErrorKind error, std::string message, NodeSpan shown);
    void assertion(NodeId condition, std::string message);
    void print(NodeId guard, NodeSpan values, std::string text);

    /// Equal work that is written elsewhere is not merged with it.
    NodeId mark(NodeId x);
    NodeId stop_gradient(NodeId x);
    /// The derivative of `y` by `marks[index]`.
    NodeId gradient(NodeId y, NodeSpan marks, std::size_t index);
    /// The node, whose operands are this program's, made again here.
    NodeId copy(Node node);

    // Slots and control flow. All but `join` go on from `block`, which nothing follows yet.

    SlotId new_slot(Slot slot);
    NodeId input(SlotId slot);
    void assign(SlotId slot, NodeId value);
    /// The same scalar on the host. For a device's, that ends the block and waits.
    NodeId to_host(NodeId scalar);

    /// Ends the block, so that its assignments happen, and goes on in a new one.
    void next_block();
    /// Ends the block by a `bool` scalar. Returns the first blocks of the true side and the false.
    std::pair<BlockId, BlockId> branch(NodeId condition);
    /// The same by a host `bool` slot, as it is once the block has ended.
    std::pair<BlockId, BlockId> branch_by(SlotId condition);
    /// Goes on where the ways that have come to `ends` meet. All of them came through `start`.
    void join(BlockId start, std::span<const BlockId> ends);
    /// Goes on at the head of a new loop, and returns its body. The slots have their first values.
    RegionId begin_loop(std::vector<SlotId> carried);
    /// Ends the block with a return to the loop's head.
    void repeat(RegionId loop);
    /// Adds a slot to those that the loop carries.
    void carry(RegionId loop, SlotId slot);

    /// Lets `work` add nodes and assignments to an earlier block.
    void amend(BlockId earlier, const std::function<void()>& work);

    [[nodiscard]] Checkpoint checkpoint() const;
    void roll_back(const Checkpoint& checkpoint);

private:
    void remove_last();
    NodeId apply_to_complex(Op op, DType result, const Nodes& operands);
    std::optional<NodeId> simplified(Op op, DType result, const Nodes& operands);
    std::optional<NodeId> simplified_power(NodeId base, NodeId exponent);
    /// A node whose operands broadcast together.
    NodeId broadcasting(NodeKind kind, DType type, Nodes operands, Attributes attributes = {});
    /// A node with the type of `x`, its first operand.
    NodeId view(NodeKind kind, int rank, NodeId x, NodeSpan others, Attributes attributes = {});
    RegionId new_region(std::optional<RegionId> parent);
    /// It comes last in the region.
    BlockId new_block(RegionId region);
    Region& region_of(BlockId id) { return program.regions[program.blocks[id].region]; }

    IdTable by_hash_;
};

}  // namespace gk::ir
