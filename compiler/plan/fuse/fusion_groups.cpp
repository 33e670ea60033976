#include "compiler/plan/fuse/fusion_groups.hpp"

#include <algorithm>

#include "compiler/ir/copier.hpp"
#include "compiler/ir/groups.hpp"
#include "compiler/plan/fuse/networks.hpp"
#include "compiler/plan/schedule/cuda/on_chip.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// The kernel with only what its sinks need.
Kernel pruned(const Kernel& kernel, Tracer& tracer) {
    KernelBuilder builder(tracer, kernel.index_type);
    Copier copy(builder, kernel);
    builder.kernel.parallel = kernel.parallel;
    builder.kernel.inner = kernel.inner;
    std::map<std::uint32_t, Axis*> by_id;
    for (auto* axes : {&builder.kernel.parallel, &builder.kernel.inner}) {
        for (Axis& axis : *axes) by_id[axis.id] = &axis;
    }
    for (const auto& entry : by_id) builder.new_axis(builder.extent(*entry.second));
    copy.copy_sinks();
    Kernel result = std::move(builder.kernel);
    if (result.folds.empty()) {
        if (result.sinks[0].when == Sink::When::each_point)
            result.parallel.insert(result.parallel.end(), result.inner.begin(), result.inner.end());
        result.inner.clear();
        for (Sink& sink : result.sinks) sink.when = Sink::When::each_point;
    }
    return result;
}

class GroupMaker {
public:
    explicit GroupMaker(const Fusion& fusion)
        : fusion_(fusion), graph_(fusion.graph), shapes_(fusion.shapes), storage_(fusion.storage) {}

    FusionGroups run() && {
        for (NodeId id = 0; id < graph_.size(); ++id) {
            if (graph_[id].kind == NodeKind::assertion) check(id);
        }
        while (const std::optional<NodeId> id = storage_.take_pending()) compute(*id);
        std::ranges::stable_sort(groups_, {}, &FusionGroup::root);
        return std::move(groups_);
    }

private:
    using Body = std::function<void(Lowering&)>;

    /// Whether the kernel was lowered in a hope that no strategy fulfils. It will not be again.
    bool is_refused(const Hopes& hopes, const Kernel& kernel, bool multiplies) {
        if (!multiplies && !hopes.tiled.empty()) {
            fusion_.refusals.tiled.insert(hopes.tiled.begin(), hopes.tiled.end());
            return true;
        }
        if (!multiplies && hopes.reshaped) {
            fusion_.cuts.cut(*hopes.reshaped, "a product's axes are merged by a reshape");
            return true;
        }
        if (hopes.shared.empty() ||
            (hopes.tiled.empty() && cuda::shares_among_pairs(kernel, fusion_.target)))
            return false;
        fusion_.refusals.shared.insert(hopes.shared.begin(), hopes.shared.end());
        return true;
    }

    /// `computed` is not loaded, even if it is stored.
    void add_kernel(NodeId root, NodeId computed, const Shape& domain, const Body& body,
                    bool overwrites = false) {
        if (std::ranges::any_of(domain, [](Size extent) { return extent.is(0); })) return;
        DType index_type =
            fusion_.limits.kind == DeviceLimits::Kind::cpu || fusion_.limits.is_generic
                ? DType::i64
                : DType::i32;
        while (true) {
            fusion_.stop.throw_if_stopped();
            Lowering lowering(fusion_, computed, domain, index_type);
            lowering.builder.site = graph_[root].site;
            body(lowering);
            if (lowering.needs_wide_index) index_type = DType::i64;
            if (lowering.needs_wide_index || lowering.is_stale) continue;
            Kernel kernel = pruned(lowering.builder.kernel, fusion_.tracer);
            const bool multiplies = multiplies_tiles(kernel, fusion_.target);
            if (is_refused(lowering.hopes, kernel, multiplies)) continue;
            fusion_.ties.note_made(lowering.makings);
            lowering.sites.insert(graph_[root].site);
            std::string_view reason = fusion_.cuts.reason(root);
            if (reason.empty())
                reason = graph_[root].kind == NodeKind::assertion ? "it checks an assertion"
                                                                  : "it is a result";
            groups_.push_back(
                {root, FusionGroup::Plain{overwrites, lowering.reduces_last_axes(), multiplies},
                 std::move(kernel), std::move(lowering.sites), std::string(reason)});
            return;
        }
    }

    Sink store(Lowering& lowering, NodeId target, const Index& index, ValueId value) {
        return {.buffer = storage_.place(target).buffer,
                .offset = lowering.builder.value(lowering.offset(target, index)),
                .values = {value}};
    }

    void check(NodeId id) {
        const NodeId condition = source_of(graph_[id]);
        add_kernel(id, id, shapes_[condition], [&](Lowering& l) {
            const ValueId fails = l.builder.apply(Op::bit_not, {l.value(condition, l.point)});
            l.add_sink(
                {.kind = Sink::Kind::fault, .guard = fails, .site = storage_.fault_site(id)});
        });
    }

    /// Fills `target` with the elements of `source`, which has its shape.
    void copy(NodeId target, NodeId source) {
        if (shapes_.is_empty(target)) return;
        NodeId scalar = source;
        while (is_view(graph_[scalar].kind)) scalar = source_of(graph_[scalar]);
        if (graph_[scalar].host) {
            const bool is_zero = shapes_.host(scalar).is(0);
            if (is_zero || shapes_.elements(target).is(1)) {
                const Fill fill{storage_.place(target).buffer,
                                is_zero ? std::nullopt : std::optional(shapes_.host(scalar).id)};
                groups_.push_back({target, fill});
                return;
            }
        }
        const SplitDomain domain = split_at_reshape(fusion_, source);
        add_kernel(target, target, domain.extents(), [&](Lowering& l) {
            l.join_axes(domain);
            const DType type = fusion_.cuts.stored_type(target);
            Values parts;
            for (int which = 0; which < part_count(type); ++which)
                parts.push_back(l.builder.cast(l.part(source, l.point, which), part_type(type)));
            store_parts(l, storage_.place(target), parts);
        });
    }

    static void store_parts(Lowering& l, const Placement& placement, const Values& parts) {
        for (int which = 0; which < std::ssize(parts); ++which) {
            l.add_sink({.buffer = placement.buffer,
                        .offset = l.builder.value(l.offset(placement, l.point) + which),
                        .values = {parts[which]}});
        }
    }

    /// The rows for a transform's library. One to real rows may spoil them, and is undefined for an
    /// imaginary part in the first element or at half the length.
    BufferId rows_for(NodeId id) {
        const FourierParts fourier(graph_[id]);
        const bool is_to_real = fourier.kind == FourierKind::to_real;
        NodeId source = fourier.source;
        while (is_marker(graph_[source].kind)) source = source_of(graph_[source]);
        if (!is_to_real && storage_.is_stored_densely(source)) return storage_.place(source).buffer;
        const Placement rows = storage_.place_copy(source);
        add_kernel(id, id, shapes_[source], [&](Lowering& l) {
            KernelBuilder& b = l.builder;
            Values parts;
            for (int which = 0; which < part_count(graph_[source].dtype); ++which)
                parts.push_back(l.part(source, l.point, which));
            if (is_to_real) {
                const Affine& bin = l.point.back();
                const ValueId is_first = b.less(bin, 1);
                const ValueId is_early = b.less(bin, (shapes_.host(fourier.length) + 1) / 2);
                const ValueId zero = b.number(0, graph_[id].dtype);
                parts[1] = b.select(is_first, zero, b.select(is_early, parts[1], zero));
            }
            store_parts(l, rows, parts);
        });
        return rows.buffer;
    }

    void transform(NodeId id) {
        if (shapes_.is_empty(id)) return;
        const FourierParts fourier(graph_[id]);
        const Shape leading(shapes_[id].begin(), shapes_[id].end() - 1);
        const Fourier step{fourier.kind,
                           rows_for(id),
                           storage_.place(id).buffer,
                           shapes_.host(fourier.length).id,
                           product(fusion_.tracer, leading).id,
                           graph_[id].site};
        groups_.push_back({id, step});
    }

    void concatenate(NodeId id) {
        const int axis = ConcatParts(graph_[id]).axis;
        Size start = fusion_.tracer.size(0);
        for (const NodeId part : ConcatParts(graph_[id]).pieces) {
            add_kernel(id, id, shapes_[part], [&](Lowering& l) {
                Index place = l.point;
                place[axis] = place[axis] + start;
                l.add_sink(store(l, id, place, l.value(part, l.point)));
            });
            start = start + shapes_[part][axis];
        }
    }

    void update_in_place(NodeId id) {
        const UpdateParts update(graph_[id]);
        const auto body = [&](Lowering& l) {
            Index place = l.point;
            for (std::size_t axis = 0; axis < place.size(); ++axis) {
                place[axis] = place[axis] * shapes_.host(update.ranges[axis].step) +
                              shapes_.host(update.ranges[axis].start);
            }
            const Sink sink = store(l, id, place, l.broadcast_value(update.value, l.point));
            l.add_sink(sink);
            const Kernel& kernel = l.builder.kernel;
            const bool is_one_thread = kernel.parallel.empty() && kernel.inner.empty();
            for (const Value& value : kernel.values) {
                if (value.kind != ValueKind::load || value.immediate != sink.buffer ||
                    is_one_thread)
                    continue;
                if (value.operands[0] == sink.offset && kernel.inner.empty()) continue;
                if (fusion_.cuts.is_cut(update.value)) continue;
                fusion_.cuts.cut(update.value, "it reads the array that it is assigned into");
                l.is_stale = true;
            }
        };
        add_kernel(id, id, shapes_.region(graph_[id]), body, true);
    }

    void scatter(NodeId id) {
        const Node& node = graph_[id];
        const ScatterParts parts(node);
        if (!storage_.is_in_place(id) && parts.needs_base) copy(id, parts.base);
        if (shapes_.is_empty(id) && parts.combiner == Combiner::replace) return;
        const auto body = [&](Lowering& l) {
            Values checks;
            const Index place = l.positions(parts.positions, l.point, checks);
            Sink sink = store(l, id, place, l.broadcast_value(parts.values, l.point));
            sink.kind = Sink::Kind::scatter;
            sink.combiner = parts.combiner;
            sink.guard = l.checked(shapes_.is_empty(id) ? l.builder.constant(Scalar::of_bool(false))
                                                        : l.broadcast_value(parts.guard, l.point),
                                   checks);
            l.add_sink(sink);
        };
        add_kernel(id, id, shapes_.common(node, NodeSpan(node.operands).subspan(1)), body,
                   parts.needs_base);
    }

    /// A thread puts a whole row through the network, and stores all that comes out.
    void sort_in_registers(NodeId id) {
        const Shape& shape = shapes_[id];
        add_kernel(id, id, Shape(shape.begin(), shape.end() - 1), [&](Lowering& l) {
            for (std::int64_t i = 0; i < *shape.back().constant(); ++i) {
                Index place = l.point;
                place.push_back(l.builder.fixed(i));
                l.add_sink(store(l, id, place, l.value(id, place)));
            }
        });
    }

    FusionGroup& group_of_sort(NodeId id) {
        const SortParts parts(graph_[id]);
        for (FusionGroup& group : groups_) {
            const auto* sort = std::get_if<Sort>(&group.kind);
            if (sort != nullptr && graph_[group.root].operands == graph_[id].operands &&
                sort->is_descending == parts.is_descending)
                return group;
        }
        const Shape& shape = shapes_[parts.keys];
        const auto body = [&](Lowering& l) {
            const ValueId key = l.value_within_point(parts.keys, l.point);
            l.add_sink(
                {.offset = l.builder.value(l.builder.flatten(l.point, shape)), .values = {key}});
        };
        add_kernel(id, id, shape, body);
        Sort sort{.count = shapes_[id].back(),
                  .limit = shapes_.host(parts.limit),
                  .is_descending = parts.is_descending,
                  .site = graph_[id].site};
        if (parts.ranks) sort.ranks = storage_.place(*parts.ranks).buffer;
        groups_.back().kind = sort;
        return groups_.back();
    }

    void sort(NodeId id) {
        if (shapes_.is_empty(id)) return;
        if (fits_network(graph_[id], shapes_)) {
            const std::optional<std::int64_t> count = shapes_[id].back().constant();
            count && *count <= max_pinned_size ? sort_in_registers(id) : copy(id, id);
            return;
        }
        FusionGroup& group = group_of_sort(id);
        group.root = std::min(group.root, id);
        Sort& sort = std::get<Sort>(group.kind);
        (SortParts(graph_[id]).gives_positions ? sort.positions : sort.keys) =
            storage_.place(id).buffer;
    }

    void reduce_groups(NodeId id, NodeId offsets) {
        const Shape& shape = shapes_[id];
        const auto body = [&](Lowering& l) {
            Index first = l.point;
            first.insert(first.begin(), l.builder.fixed(0));
            l.add_sink(store(l, id, first, l.value(id, first)));
        };
        if (shapes_.is_empty(id)) return;
        add_kernel(id, id, {shape.begin() + 1, shape.end()}, body);
        const Placement& stored = storage_.place(offsets);
        groups_.back().kind = Offsets{stored.buffer, stored.strides[0], shape[0]};
    }

    void compute(NodeId id) {
        const Node& node = graph_[id];
        const std::optional<NodeId> offsets = offsets_of(graph_, id);
        const NodeId whole = node.kind == NodeKind::result ? ResultParts(node).whole : id;
        if (node.kind == NodeKind::scatter) {
            scatter(id);
        } else if (node.kind == NodeKind::sort) {
            sort(id);
        } else if (offsets && !shapes_.is_empty(graph_[whole].operands[0])) {
            reduce_groups(id, *offsets);
        } else if (node.kind == NodeKind::fourier) {
            transform(id);
        } else if (storage_.is_in_place(id)) {
            update_in_place(id);
        } else if (is_joined_part_by_part(node, shapes_)) {
            concatenate(id);
        } else {
            copy(id, id);
        }
    }

    const Fusion& fusion_;
    const Graph& graph_;
    const Shapes& shapes_;
    Storage& storage_;
    FusionGroups groups_;
};

}  // namespace

FusionGroups make_groups(const Fusion& fusion) { return GroupMaker(fusion).run(); }

std::set<BufferId> FusionGroup::reads() const {
    std::set<BufferId> all = buffers_read(kernel);
    if (const auto* sort = std::get_if<Sort>(&kind); sort != nullptr && sort->ranks)
        all.insert(*sort->ranks);
    if (const auto* offsets = std::get_if<Offsets>(&kind)) all.insert(offsets->buffer);
    if (const auto* fourier = std::get_if<Fourier>(&kind)) all.insert(fourier->source);
    return all;
}

std::set<BufferId> FusionGroup::writes() const {
    if (const auto* sort = std::get_if<Sort>(&kind)) return sort->results();
    if (const auto* fill = std::get_if<Fill>(&kind)) return {fill->buffer};
    if (const auto* fourier = std::get_if<Fourier>(&kind)) return {fourier->target};
    return buffers_written(kernel);
}

std::set<BufferId> buffers_read(const Kernel& kernel) {
    std::set<BufferId> buffers;
    for (const ValueId id : live_values(kernel)) {
        if (kernel.values[id].kind == ValueKind::load) buffers.insert(kernel.values[id].immediate);
    }
    return buffers;
}

std::set<BufferId> buffers_written(const Kernel& kernel) {
    std::set<BufferId> buffers;
    for (const Sink& sink : kernel.sinks) {
        if (sink.kind != Sink::Kind::fault) buffers.insert(sink.buffer);
    }
    return buffers;
}

}  // namespace gk::plan
