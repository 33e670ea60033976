// Sorts of short rows, which fuse with the work on both sides. Others are always stored.
#include <cstdint>
#include <optional>

#include "compiler/plan/fuse/lowering.hpp"
#include "compiler/plan/fuse/networks.hpp"
#include "support/setting.hpp"

namespace gk::plan {

using namespace ir;

ValueId Lowering::value_within_point(NodeId id, const Index& index) {
    const Setting depth(nested_, nested_ + 1);
    return value(id, index);
}

ValueId Lowering::sorted(NodeId id, const Index& index) {
    const SortParts parts(graph_[id]);
    const std::int64_t length = shapes_[parts.keys].back().constant().value();
    if (length == 0) return builder.number(0, graph_[id].dtype);
    // Each point that took its own element of a row would go through the whole network.
    const bool repeats = !index.back().terms.empty() && !parts.ranks;
    if (id != root_ && fusion_.cuts.can_cut(id) && (repeats || in_folds_ > 0 || unrolled_ > 1)) {
        fusion_.cuts.cut(id, "a thread sorts a whole row");
        return load(id, index);
    }
    const Affine rank =
        parts.ranks ? builder.affine(value_within_point(*parts.ranks, index)) : index.back();
    const Setting times(unrolled_, unrolled_ * length);
    Values row;
    for (Index place = index; std::ssize(row) < length;) {
        place.back() = builder.fixed(std::ssize(row));
        row.push_back(value_within_point(parts.keys, place));
    }
    row = through_network(builder, parts, row, fusion_.limits);
    const std::optional<std::int64_t> known =
        rank.terms.empty() ? rank.offset.constant() : std::nullopt;
    if (known && *known >= 0 && *known < length) return row[*known];
    ValueId chosen = row.back();
    for (std::int64_t i = length - 1; i > 0; --i)
        chosen = builder.select(builder.less(rank, i), row[i - 1], chosen);
    return chosen;
}

}  // namespace gk::plan
