#include "compiler/check/twins.hpp"

#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

/// Whether the node is made of its first operand's floats and no others.
bool has_one_source(const ir::Node& node) {
    using enum ir::NodeKind;
    if (node.kind == reduce || node.kind == scan) return node.operands.size() == 1;
    if (node.kind == pad) return !ir::PadParts(node).filler;
    return node.kind == gather || (is_view(node.kind) && !is_marker(node.kind));
}

}  // namespace

std::optional<NodeId> precise_twin(Context& cx, const Array& x) {
    if (!x.type.twins) return std::nullopt;
    ir::GraphBuilder& g = cx.graph;
    Nodes chain;
    for (NodeId id = x.node; id != x.type.twins->narrow; id = g[id].operands[0]) {
        if (!has_one_source(g[id])) return std::nullopt;
        chain.push_back(id);
    }
    NodeId precise = x.type.twins->precise;
    for (std::size_t i = chain.size(); i-- > 0;) {
        ir::Node copy = g[chain[i]];
        copy.dtype = DType::f64;
        copy.operands[0] = precise;
        precise = g.add(std::move(copy));
    }
    return precise;
}

bool may_twin(Context& cx, std::span<const Array> operands) {
    bool has_blank = false;
    for (const Array& x : operands) {
        if (is_complex(x.type.dtype)) return false;
        if (x.type.untyped || !is_float(x.type.dtype)) continue;
        if (x.type.origin != Origin::blank && !precise_twin(cx, x)) return false;
        has_blank = true;
    }
    return has_blank;
}

Array twinned(Context& cx, Array narrow, std::vector<Array> operands,
              const std::function<Array(const std::vector<Array>&)>& build) {
    for (Array& x : operands) x = convert(cx, x, {DType::f64});
    narrow.type = {.dtype = DType::f32,
                   .stray = narrow.type.stray ? narrow.type.stray : cx.here(),
                   .twins = Twins{narrow.node, build(operands).node}};
    return narrow;
}

}  // namespace gk::check
