// A loop that carries an array carries each of its elements.
#include "compiler/check/mapping/scalariser.hpp"

namespace gk::check {

using namespace ir;

namespace {

/// What the loop carries in that variable, if it is an array.
std::optional<NodeId> array_in(const Body& body, NodeId variable) {
    const Body::Carried* carried = body.carried_by(variable);
    if (carried == nullptr) return std::nullopt;
    const std::optional<NodeId> initial = body.packed_in(carried->initial);
    return initial ? initial : body.packed_in(carried->next);
}

}  // namespace

const Nodes& Scalariser::variables_of(NodeId variable) {
    if (const auto known = variables_.find(variable); known != variables_.end())
        return known->second;
    const std::optional<NodeId> array = array_in(body_, variable);
    const std::optional<Scalar> count =
        g_.constant_of(g_.product(array ? sizes_.of(*array) : Nodes{}));
    const Setting<SiteId> place(g_.site, body_[variable].site);
    if (!count) {
        cx_.fail(ErrorKind::context,
                 "the size of an array that a fn's loop changes must be a constant, or follow from "
                 "an argument's",
                 "write the size in the annotation, as in p: f32[3], or make the array from a "
                 "constant; or put the loop in a kernel");
    }
    if (count->as_int() > max_fn_elements) {
        cx_.fail(
            ErrorKind::limit,
            fmt::format("a fn's array has at most {} elements, and this loop changes one of {}",
                        max_fn_elements, count->as_int()),
            "put the loop in a kernel");
    }
    Nodes scalars;
    while (std::ssize(scalars) < count->as_int())
        scalars.push_back(g_.variable(body_[variable].dtype));
    return variables_[variable] = std::move(scalars);
}

void Scalariser::require_one_shape(NodeId initial, NodeId next) {
    const std::optional<NodeId> before = body_.packed_in(initial);
    const std::optional<NodeId> after = body_.packed_in(next);
    if (!before || !after) return;
    const Setting<SiteId> place(g_.site, body_[next].site);
    const Nodes& first = sizes_.of(*before);
    const Nodes& later = sizes_.of(*after);
    for (std::size_t axis = 0; axis < std::min(first.size(), later.size()); ++axis) {
        const Nodes sizes{first[axis], later[axis]};
        cx_.require(g_.apply(Op::equal, sizes), ErrorKind::shape,
                    "a fn's loop keeps an array's shape, and this one changes a size from {} to {}",
                    sizes);
    }
}

const Scalariser::Loop& Scalariser::loop(NodeId id, const Index& index) {
    std::pair key(id, index);
    if (const auto known = loops_.find(key); known != loops_.end()) return known->second;
    const LoopParts parts(body_[id]);
    // An inner call has left a loop with axes where it was mapped over an array of this fn.
    const Nodes& sizes = sizes_.of(id);
    const auto scalar_of = [&](NodeId operand, std::int64_t flat) {
        const std::optional<NodeId> array = body_.packed_in(operand);
        return array ? element(*array, unflattened(g_.integer(flat), sizes_.of(*array)))
                     : broadcast_element(operand, index, sizes);
    };
    Loop made{};
    Nodes initial, variables, next;
    for (std::size_t part = 0; part < parts.variables.size(); ++part) {
        if (!body_.is_needed(parts.variables[part])) continue;
        require_one_shape(parts.initial[part], parts.next[part]);
        made.offsets[parts.variables[part]] = variables.size();
        std::int64_t flat = 0;
        for (const NodeId variable : variables_of(parts.variables[part])) {
            variables.push_back(variable);
            initial.push_back(scalar_of(parts.initial[part], flat));
            next.push_back(scalar_of(parts.next[part], flat++));
        }
    }
    const Setting<SiteId> place(g_.site, body_[id].site);
    made.node =
        g_.loop(initial, variables, next, scalar_of(parts.condition, 0), is_stoppable(body_[id]));
    return loops_[std::move(key)] = std::move(made);
}

NodeId Scalariser::carried(NodeId id, const Index& index, NodeId flat) {
    const Node& node = body_[id];
    std::function<NodeId(std::size_t)> scalar = [&](std::size_t i) { return variables_of(id)[i]; };
    NodeId variable = id;
    if (node.kind == NodeKind::result) {
        const ResultParts parts(node);
        if (body_[parts.whole].kind != NodeKind::loop) {
            cx_.fail(ErrorKind::context, "a fn cannot call 'reduce' or 'scan'", "write a loop");
        }
        variable = LoopParts(body_[parts.whole]).variables[parts.index];
        scalar = [&, &made = loop(parts.whole, index)](std::size_t i) {
            return g_.result(made.node, made.offsets.at(variable) + i, node.dtype);
        };
    }
    const std::function<NodeId(std::int64_t, std::int64_t)> among = [&](std::int64_t first,
                                                                        std::int64_t count) {
        if (count <= 1) return count == 0 ? g_.number(0, node.dtype) : scalar(first);
        const std::int64_t half = count / 2;
        return choose(
            g_.apply(Op::less, {flat, g_.integer(first + half)}),
            [&] { return among(first, half); }, [&] { return among(first + half, count - half); });
    };
    return among(0, std::ssize(variables_of(variable)));
}

}  // namespace gk::check
