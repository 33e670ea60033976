#include "compiler/plan/schedule/cuda/products/copied_factors.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/schedule/cuda/products/alignment.hpp"
#include "compiler/plan/schedule/transfers.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

class FactorCopier {
public:
    FactorCopier(const Work& work, const PlainProducts& found)
        : work_(work),
          found_(found),
          kernel_(work.kernel),
          tracer_(work.target.tracer),
          element_(found.products[0].element),
          lanes_(vector_bytes / size_of(element_)),
          dependence_(dependence_of(kernel_)) {}

    std::optional<Kernel> run() {
        const Size uses = min(found_.rows.size, found_.columns.size);
        if (work_.accesses.has_position ||
            !holds(uses >= work_.tuning.products.least_realigned_uses))
            return std::nullopt;
        const bool is_ragged = !holds(found_.depth.size % lanes_ == 0);
        std::vector<const Factor*> slow;
        for (const Product& product : found_.products) {
            for (const auto& [factor, side] :
                 {std::pair(&product.left, &found_.rows), {&product.right, &found_.columns}}) {
                if (!is_copied_directly(*factor, *side)) slow.push_back(factor);
            }
        }
        if (slow.empty()) return std::nullopt;
        if (is_ragged) {
            slow.clear();
            for (const Product& product : found_.products)
                slow.insert(slow.end(), {&product.left, &product.right});
        }
        const auto pays = [&](const Factor* factor) {
            return !repeats_elements(*factor) &&
                   (load_of(kernel_, *factor, element_) ||
                    holds(uses >= work_.tuning.products.least_stored_uses));
        };
        if (!std::ranges::all_of(slow, pays)) return std::nullopt;
        const int line = line_bytes / size_of(element_);
        pitch_ = ceil_div(found_.depth.size, line) * line;
        depth_ = is_ragged ? pitch_ : found_.depth.size;
        for (const Factor* factor : slow) copies_[factor] = copy(*factor);
        return product_of_copies();
    }

private:
    [[nodiscard]] bool is_copied_directly(const Factor& factor, const Side& side) const {
        const std::optional<ValueId> load = load_of(kernel_, factor, element_);
        return load &&
               is_aligned_along(work_, *load, factor.runs_across ? side : found_.depth, lanes_);
    }

    /// The parallel axes that it varies with.
    [[nodiscard]] std::vector<Axis> axes_of(const Factor& factor) const {
        AxisSet set = 0;
        for (const ValueId part : factor.parts) set |= dependence_[part].axes;
        std::vector<Axis> axes = kernel_.parallel;
        std::erase_if(axes, [&](const Axis& axis) { return !has(set, axis); });
        return axes;
    }

    /// Whether a copy would be much larger than what it is made from, as one of a convolution's
    /// patches is.
    [[nodiscard]] bool repeats_elements(const Factor& factor) const {
        const Size elements = work_.target.points(axes_of(factor)) * found_.depth.size;
        return std::ranges::none_of(needed_for(kernel_, factor.parts), [&](ValueId id) {
            const Value& value = kernel_.values[id];
            return value.kind == ValueKind::load &&
                   holds(elements <=
                         tracer_.at(work_.target.plan.buffers[value.immediate].elements) *
                             work_.tuning.products.most_copy_growth);
        });
    }

    static ValueId multiplied(KernelBuilder& b, const Values& parts) {
        ValueId value = parts[0];
        for (const ValueId part : std::span(parts).subspan(1))
            value = b.apply(Op::multiply, {value, part});
        return value;
    }

    BufferId copy(const Factor& factor) {
        const std::vector<Axis> axes = axes_of(factor);
        const auto element = [&](KernelBuilder& b, const Index& line, const Affine& term) {
            Copier original(b, kernel_);
            original.replace(axes, line);
            original.replace(kernel_.inner, b.unflatten(term, extents_of(tracer_, kernel_.inner)));
            return multiplied(b, original(factor.parts));
        };
        return add_padded_copy(work_, {axes, found_.depth.size, pitch_, element_}, element);
    }

    Kernel product_of_copies() {
        KernelBuilder b(tracer_, kernel_.index_type);
        Index row;
        for (const Axis& axis : kernel_.parallel)
            row.push_back(
                b.coordinate(b.kernel.parallel.emplace_back(b.new_axis(work_.extent(axis)))));
        const Affine term = b.coordinate(b.kernel.inner.emplace_back(b.new_axis(depth_)));
        Copier original(b, kernel_);
        original.replace(kernel_.parallel, row);
        original.replace(kernel_.inner, b.unflatten(term, extents_of(tracer_, kernel_.inner)));
        const auto value_of = [&](const Factor& factor, DType type) {
            if (!copies_.contains(&factor)) return multiplied(b, original(factor.parts));
            Affine line = b.fixed(0);
            for (const Axis& axis : axes_of(factor))
                line = line * work_.extent(axis) +
                       row[std::ranges::find(kernel_.parallel, axis.id, &Axis::id) -
                           kernel_.parallel.begin()];
            return b.cast(b.load(copies_.at(&factor), element_, line * pitch_ + term), type);
        };
        const MathMode math = element_ == DType::f16    ? MathMode::of_f16
                              : element_ == DType::bf16 ? MathMode::of_bf16
                                                        : MathMode::standard;
        for (std::size_t i = 0; i < found_.products.size(); ++i) {
            const Product& product = found_.products[i];
            const DType type = product.sum_type();
            Fold fold = original.without_inputs(kernel_.folds[i]);
            fold.inputs = {b.apply(Op::multiply, type,
                                   {value_of(product.left, type), value_of(product.right, type)},
                                   math)};
            ValueId sum = b.add_fold(std::move(fold))[0];
            for (const auto& [op, by] : std::views::reverse(product.scalings))
                sum = b.apply(op, {sum, original(by)});
            original.replace_folded(i, {sum});
        }
        for (const Sink& sink : kernel_.sinks) {
            Sink own = original(sink);
            b.kernel.sinks.push_back(std::move(own));
        }
        return std::move(b.kernel);
    }

    const Work& work_;
    const PlainProducts& found_;
    const Kernel& kernel_;
    Tracer& tracer_;
    DType element_;
    int lanes_;
    std::vector<Dependence> dependence_;
    Size pitch_;  ///< of the copies
    Size depth_;  ///< of their product
    std::map<const Factor*, BufferId> copies_;
};

}  // namespace

std::optional<ValueId> load_of(const Kernel& kernel, const Factor& factor, DType element) {
    if (factor.parts.size() != 1) return std::nullopt;
    ValueId id = factor.parts[0];
    if (kernel.values[id].kind == ValueKind::apply && kernel.values[id].op == Op::cast)
        id = kernel.values[id].operands[0];
    const Value& value = kernel.values[id];
    return value.kind == ValueKind::load && value.dtype == element ? std::optional(id)
                                                                   : std::nullopt;
}

BufferId add_padded_copy(
    const Work& work, const PaddedLines& lines,
    const std::function<ValueId(KernelBuilder&, const Index&, const Affine&)>& element) {
    const Target& target = work.target;
    Shape extents = extents_of(target.tracer, lines.axes);
    extents.push_back(lines.pitch);
    const auto buffer = static_cast<BufferId>(target.plan.buffers.size());
    target.plan.buffers.push_back(
        {.dtype = lines.element, .elements = product(target.tracer, extents).id});

    KernelBuilder b(target.tracer, work.kernel.index_type);
    Index point;
    for (const Size extent : extents)
        point.push_back(b.coordinate(b.kernel.parallel.emplace_back(b.new_axis(extent))));
    const ValueId value = b.cast(
        element(b, {point.begin(), point.end() - 1}, b.at_most(point.back(), lines.length - 1)),
        lines.element);
    const Sink sink{.buffer = buffer,
                    .offset = b.value(b.flatten(point, extents)),
                    .values = {b.select(b.less(point.back(), lines.length), value,
                                        b.number(0, lines.element))}};
    b.kernel.sinks.push_back(sink);
    Launch launch = schedule(b.kernel, target);
    launch.transfers = transfers_of(b.kernel, launch, target);
    launch.reason = "a product takes aligned factors much faster";
    target.plan.steps.emplace_back(std::move(launch));
    return buffer;
}

std::optional<Kernel> with_copied_factors(const Work& work, const PlainProducts& found) {
    return FactorCopier(work, found).run();
}

}  // namespace gk::plan::cuda
