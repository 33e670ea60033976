#include "compiler/plan/fuse/stencil_form.hpp"

#include <algorithm>
#include <map>

namespace gk::plan {
namespace {

using namespace ir;

/// Farther neighbours would leave a tile no core.
constexpr int longest_reach = 8;

class StencilFinder {
public:
    StencilFinder(const Fusion& fusion, const Segment& segment, const Shape& domain,
                  DType index_type)
        : fusion_(fusion),
          segment_(segment),
          domain_(domain),
          lowering_(fusion, segment.graph.size(), domain, index_type),
          b_(lowering_.builder) {}

    std::optional<Stencil> find() && {
        const Segment::Repetition& repetition = *segment_.repetition;
        for (std::size_t output = 0; output < segment_.outputs.size(); ++output) {
            if (output != repetition.count && !add_field(output)) return std::nullopt;
        }
        lowering_.read_input = [&](NodeId input, const Index& index) -> std::optional<ValueId> {
            if (!field_of_.contains(input)) return std::nullopt;
            return element(field_of_.at(input), index, {}, 0);
        };
        for (std::size_t i = 0; i < outputs_.size(); ++i) {
            const ValueId next = stencil_.fields[i].next =
                lowering_.value(outputs_[i], lowering_.point);
            const Placement place = fusion_.storage.place_copy(outputs_[i]);
            lowering_.add_sink({.buffer = place.buffer,
                                .offset = b_.value(lowering_.offset(place, lowering_.point)),
                                .values = {next}});
        }
        if (has_far_read_ || lowering_.needs_wide_index) return std::nullopt;
        stencil_.kernel = std::move(b_.kernel);
        stencil_.passes_left = fusion_.shapes.host(repetition.passes_left);
        return std::move(stencil_);
    }

private:
    /// A coordinate, as the point's own plus a distance.
    struct Reading {
        int distance = 0;
        /// At the array's ends this puts another element in place of one that is outside.
        Confinement ends = Confinement::any;
    };

    bool add_field(std::size_t output) {
        const NodeId value = segment_.outputs[output].value;
        if (!same_shape(fusion_.shapes[value], domain_)) return false;
        outputs_.push_back(value);
        stencil_.fields.push_back({.first = b_.number(0, segment_.graph[value].dtype)});
        for (NodeId id = 0; id < segment_.graph.size(); ++id) {
            const Node& node = segment_.graph[id];
            if (node.kind != NodeKind::input ||
                segment_.repetition->successors[input_index(node)] != output)
                continue;
            if (!same_shape(fusion_.shapes[id], domain_)) return false;
            field_of_[id] = stencil_.fields.size() - 1;
            stencil_.fields.back().first = lowering_.value(id, lowering_.point);
        }
        return true;
    }

    std::optional<Reading> reading_of(Affine coordinate, std::size_t axis) {
        const Size size = domain_[axis];
        Size distance = size * 0;
        Confinement ends = Confinement::any;
        for (bool is_outermost = true;; is_outermost = false) {
            if (coordinate.terms.size() != 1 || !allows(coordinate.terms[0].second == 1))
                return std::nullopt;
            distance = distance + coordinate.offset;
            const Value term = b_[coordinate.terms[0].first];
            if (term.kind == ValueKind::axis && term.immediate == b_.kernel.parallel[axis].id)
                break;
            if (term.kind != ValueKind::confined) return std::nullopt;
            const auto how = static_cast<Confinement>(term.immediate);
            if (how != Confinement::any &&
                (ends != Confinement::any || !allows(b_.affine(term.operands[1]).offset == size)))
                return std::nullopt;
            if (how == Confinement::nearest || how == Confinement::reflected) {
                if (!is_outermost || !allows(distance == 0)) return std::nullopt;
                ends = how;
            }
            coordinate = b_.affine(term.operands[0]);
        }
        if (ends == Confinement::any) distance = (distance + size / 2) % size - size / 2;
        if (!allows(abs(distance) <= min(size - 1, longest_reach))) return std::nullopt;
        return Reading{static_cast<int>(pin(distance)), ends};
    }

    ValueId neighbour(std::size_t field, const Stencil::Offset& distance) {
        for (const Stencil::Neighbour& known : stencil_.neighbours) {
            if (known.field == field && known.distance == distance) return known.value;
        }
        const ValueId given = b_.add({ValueKind::given,
                                      b_.dtype(stencil_.fields[field].first),
                                      {},
                                      stencil_.neighbours.size()});
        stencil_.neighbours.push_back({field, distance, given});
        return given;
    }

    /// Of a field, given the distances along the axes before this one.
    ValueId element(std::size_t field, const Index& index, Stencil::Offset distance,
                    std::size_t axis) {
        if (axis == index.size()) return neighbour(field, distance);
        const std::optional<Reading> reading = reading_of(index[axis], axis);
        has_far_read_ = has_far_read_ || !reading;
        const int usual = reading ? reading->distance : 0;
        const auto at = [&](int own) {
            distance[most_stencil_axes - index.size() + axis] = own;
            return element(field, index, distance, axis + 1);
        };
        ValueId value = at(usual);
        if (!reading || reading->ends == Confinement::any) return value;
        // A point that is fewer than `outside` from the end would read beyond it.
        const int outside = std::abs(usual);
        const int outward = usual < 0 ? -1 : 1;
        const Affine& own = lowering_.point[axis];
        const Affine to_end = usual < 0 ? own : own * -1 + (domain_[axis] - 1);
        for (int room = outside - 1; room >= 0; --room) {
            const int steps = reading->ends == Confinement::nearest ? room : 2 * room - outside;
            value = b_.select(b_.less(to_end, room + 1), at(outward * steps), value);
        }
        return value;
    }

    const Fusion& fusion_;
    const Segment& segment_;
    const Shape& domain_;
    Lowering lowering_;
    KernelBuilder& b_;
    Stencil stencil_;
    Nodes outputs_;
    std::map<NodeId, std::size_t> field_of_;  ///< by input
    bool has_far_read_ = false;
};

}  // namespace

bool may_be_stencil(const Segment& segment) {
    // Work on stale elements must be harmless, and a reduction's order depends on its schedule.
    const auto is_local = [](const Node& node) {
        return !is_complex(node.dtype) &&
               (node.host || node.kind == NodeKind::input || node.kind == NodeKind::table ||
                node.kind == NodeKind::iota || node.kind == NodeKind::elementwise ||
                node.kind == NodeKind::require || node.kind == NodeKind::stretch ||
                (is_index_map(node.kind) && node.kind != NodeKind::gather));
    };
    return segment.repetition && segment.outputs.size() > 1 &&
           std::ranges::all_of(segment.graph, is_local);
}

std::optional<Stencil> as_stencil(const Fusion& fusion, const Segment& segment) {
    const Shape& domain =
        fusion.shapes[segment.outputs[segment.repetition->count == 0 ? 1 : 0].value];
    if (domain.empty() || domain.size() > most_stencil_axes ||
        std::ranges::any_of(domain, [](Size size) { return !holds(size > 1); }))
        return std::nullopt;
    for (NodeId id = 0; id < segment.graph.size(); ++id) {
        if (fusion.cuts.is_cut(id)) return std::nullopt;
    }
    const bool is_cpu = fusion.limits.kind == DeviceLimits::Kind::cpu;
    return StencilFinder(fusion, segment, domain, is_cpu ? DType::i64 : DType::i32).find();
}

}  // namespace gk::plan
