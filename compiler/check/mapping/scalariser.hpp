// Puts a body back into the graph, as elementwise work over the call's mapped axes.
//
// An array of the fn is a function of its index, so an element is built where it is asked for. A
// constant index gives the code that spells out x, y and z. An `iota` in front of the mapped axes
// gives all the elements at once, for a result or a long reduction.
#pragma once

#include <functional>
#include <map>
#include <utility>

#include "compiler/check/mapping/sizes.hpp"

namespace gk::check {

class Scalariser {
public:
    /// Adds the body's effects and scalars. `is_in_fold` says that the arguments are the variables
    /// of a `reduce` or a `scan`, on which no other may depend.
    Scalariser(Context& cx, const Body& body, int mapped_rank, bool is_in_fold);

    /// The node's value for each element of the call. Its own axes come after the mapped ones.
    NodeId whole(NodeId id);

private:
    /// An i64 node of the graph for each axis. They broadcast with the mapped axes.
    using Index = Nodes;
    using Step = std::function<NodeId(NodeId so_far, NodeId counter)>;

    /// An `iota` that `whole` has laid along an axis of its own.
    struct Axis {
        int from_end;
        NodeId size;
    };
    /// A loop of the graph, and where the scalars of each variable of the body's begin in it.
    struct Loop {
        NodeId node;
        std::map<NodeId, std::size_t> offsets;
    };

    // scalariser.cpp
    void add_effect(NodeId id);
    void add_print(const ir::Node& node);
    /// The element at `index`, chosen among those at constant places that begin with `fixed`.
    NodeId one_of_all(NodeId id, const Index& index, Index fixed);
    NodeId element(NodeId id, const Index& index);
    /// `index` is into an array of those sizes, which the node broadcasts to.
    NodeId broadcast_element(NodeId id, const Index& index, const Nodes& sizes);
    NodeId compute(NodeId id, const Index& index);
    NodeId position(const Nodes& operands, bool counts_from_end);
    /// Of an array of the graph, whose last axes have those sizes, and whose others are mapped.
    NodeId read(NodeId array, const Index& index, const Nodes& sizes);
    /// A node that depends on no element, made again as it is.
    NodeId copied(NodeId id);
    /// Asks for a side only if it may be chosen.
    NodeId choose(NodeId condition, const std::function<NodeId()>& yes,
                  const std::function<NodeId()>& no);

    // scalarise_views.cpp
    NodeId clamped(NodeId coordinate, NodeId size);
    NodeId is_within(NodeId coordinate, NodeId size);
    Index unflattened(NodeId flat, const Nodes& sizes);
    NodeId reshape(NodeId id, const Index& index);
    NodeId concat(ir::NodeSpan pieces, int axis, Index index);
    NodeId pad(const ir::PadParts& parts, Index index);
    NodeId update(const ir::UpdateParts& parts, const Index& index);
    NodeId gather(NodeId id, const Index& index);

    // scalarise_loops.cpp
    const Nodes& variables_of(NodeId variable);
    void require_one_shape(NodeId initial, NodeId next);
    const Loop& loop(NodeId id, const Index& index);
    /// Element `flat` of what a loop's variable or result holds.
    NodeId carried(NodeId id, const Index& index, NodeId flat);

    // scalarise_folds.cpp
    NodeId repeat(NodeId count, NodeId initial, const Step& step);
    NodeId combined(ir::Combiner combiner, DType type, NodeId count,
                    const std::function<NodeId(NodeId counter)>& term);
    NodeId fold(NodeId id, const Index& index);
    NodeId fold_by_steps(NodeId id, const Index& index);
    NodeId scatter(const ir::Node& node, const Index& index);
    NodeId fourier(NodeId id, const Index& index);

    // scalarise_sorts.cpp
    NodeId sort(NodeId id, const Index& index);
    NodeId sort_by_counting(const ir::SortParts& parts, const Index& index);

    Context& cx_;
    ir::GraphBuilder& g_;
    const Body& body_;
    BodySizes sizes_;
    int mapped_rank_;
    bool is_in_fold_;
    std::map<std::pair<NodeId, Index>, NodeId> elements_;
    std::map<std::pair<NodeId, Index>, Loop> loops_;
    std::map<NodeId, Nodes> variables_;
    std::map<NodeId, Axis> axes_;
};

}  // namespace gk::check
