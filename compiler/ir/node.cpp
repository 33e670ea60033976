#include "compiler/ir/node.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace gk::ir {
namespace {

/// Where a node's elements come from.
enum class Elements : std::uint8_t { made, moved, viewed };

struct KindTraits {
    std::string_view name;
    Elements elements;
};

KindTraits traits_of(NodeKind kind) {
    using enum Elements;
    switch (kind) {
        case NodeKind::input: return {"input", made};
        case NodeKind::constant: return {"constant", made};
        case NodeKind::table: return {"table", made};
        case NodeKind::opaque: return {"opaque", made};
        case NodeKind::dim: return {"dim", made};
        case NodeKind::iota: return {"iota", made};
        case NodeKind::elementwise: return {"elementwise", made};
        case NodeKind::stretch: return {"stretch", viewed};
        case NodeKind::position: return {"position", made};
        case NodeKind::rearrange: return {"rearrange", viewed};
        case NodeKind::broadcast: return {"broadcast", viewed};
        case NodeKind::reshape: return {"reshape", viewed};
        case NodeKind::slice: return {"slice", viewed};
        case NodeKind::concat: return {"concat", moved};
        case NodeKind::pad: return {"pad", moved};
        case NodeKind::windows: return {"windows", viewed};
        case NodeKind::gather: return {"gather", moved};
        case NodeKind::update: return {"update", moved};
        case NodeKind::reduce: return {"reduce", made};
        case NodeKind::scan: return {"scan", made};
        case NodeKind::scatter: return {"scatter", made};
        case NodeKind::sort: return {"sort", made};
        case NodeKind::group_reduce: return {"group_reduce", made};
        case NodeKind::fourier: return {"fourier", made};
        case NodeKind::variable: return {"variable", made};
        case NodeKind::loop: return {"loop", made};
        case NodeKind::result: return {"result", made};
        case NodeKind::require: return {"require", made};
        case NodeKind::assertion: return {"assertion", made};
        case NodeKind::print: return {"print", made};
        case NodeKind::mark: return {"mark", viewed};
        case NodeKind::stop_gradient: return {"stop_gradient", viewed};
        case NodeKind::gradient: return {"gradient", made};
    }
    throw std::logic_error("a node has no kind");
}

}  // namespace

std::string_view name_of(NodeKind kind) { return traits_of(kind).name; }
bool is_view(NodeKind kind) { return traits_of(kind).elements == Elements::viewed; }
bool is_index_map(NodeKind kind) { return traits_of(kind).elements != Elements::made; }

Scalar identity_of(Combiner combiner, DType type) {
    if (combiner == Combiner::minimum) return Scalar::highest(type);
    if (combiner == Combiner::maximum) return Scalar::lowest(type);
    return Scalar::of_int(combiner == Combiner::product ? 1 : 0, type);
}

Op operation_of(Combiner combiner) {
    if (combiner == Combiner::minimum) return Op::minimum;
    if (combiner == Combiner::maximum) return Op::maximum;
    return combiner == Combiner::product ? Op::multiply : Op::add;
}

std::string_view name_of(Combiner combiner) {
    switch (combiner) {
        case Combiner::sum: return "sum";
        case Combiner::product: return "product";
        case Combiner::minimum: return "minimum";
        case Combiner::maximum: return "maximum";
        case Combiner::argmin: return "argmin";
        case Combiner::argmax: return "argmax";
        case Combiner::deviation: return "deviation";
        case Combiner::replace: return "replace";
        case Combiner::custom: return "custom";
        case Combiner::recurrence: return "recurrence";
    }
    throw std::logic_error("a node has no combiner");
}

void unexpected(const Node& node) {
    throw std::logic_error(fmt::format("a '{}' node is out of place", name_of(node.kind)));
}

}  // namespace gk::ir
