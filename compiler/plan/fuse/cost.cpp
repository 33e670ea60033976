#include "compiler/plan/fuse/cost.hpp"

namespace gk::plan {

using namespace ir;

int cost_of(const Node& node) {
    switch (node.kind) {
        case NodeKind::elementwise: return info(node.op).cost;
        case NodeKind::reduce:
        case NodeKind::group_reduce:
        case NodeKind::scan:
        case NodeKind::sort: return fold_cost;
        case NodeKind::loop: return loop_cost;
        case NodeKind::position:
        case NodeKind::concat:
        case NodeKind::pad:
        case NodeKind::update: return 3;
        case NodeKind::input:
        case NodeKind::constant:
        case NodeKind::table:
        case NodeKind::opaque:
        case NodeKind::dim:
        case NodeKind::iota:
        case NodeKind::stretch:
        case NodeKind::rearrange:
        case NodeKind::broadcast:
        case NodeKind::reshape:
        case NodeKind::slice:
        case NodeKind::windows:
        case NodeKind::gather:
        case NodeKind::scatter:
        case NodeKind::fourier:
        case NodeKind::variable:
        case NodeKind::result:
        case NodeKind::require:
        case NodeKind::print:
        case NodeKind::assertion:
        case NodeKind::mark:
        case NodeKind::stop_gradient:
        case NodeKind::gradient: return 0;
    }
    unexpected(node);
}

}  // namespace gk::plan
