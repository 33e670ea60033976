#include "compiler/plan/schedule/product_structure.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "compiler/ir/nest.hpp"

namespace gk::plan {
namespace {

using namespace ir;

class Reader {
public:
    explicit Reader(const ProductSearch& search)
        : search_(search), kernel_(search.kernel), dependence_(dependence_of(kernel_)) {}

    [[nodiscard]] std::optional<PlainProducts> plain() const {
        const auto is_sum = [](const Fold& fold) { return fold.kind == Fold::Kind::float_sum; };
        if (search_.accesses.has_nest || !std::ranges::all_of(kernel_.folds, is_sum))
            return std::nullopt;
        for (std::size_t column = kernel_.parallel.size(); column-- > 0;) {
            for (std::size_t row = column; row-- > 0;) {
                if (auto found = plain(kernel_.parallel[row], kernel_.parallel[column]))
                    return found;
            }
        }
        return std::nullopt;
    }

    [[nodiscard]] std::optional<FoldedProducts> folded() const {
        for (std::size_t row = kernel_.parallel.size(); row-- > 0;) {
            if (auto found = folded(kernel_.parallel[row])) return found;
        }
        return std::nullopt;
    }

private:
    /// What is to be told apart in a sum's term.
    struct Roles {
        AxisSet rows = 0;
        AxisSet columns = 0;
        const Side& depth;
    };

    [[nodiscard]] Side side_of(std::vector<Axis> axes) const {
        const Size size = search_.target.points(axes);
        return {std::move(axes), std::nullopt, size};
    }

    /// The last of these parallel axes, as many as make a long side. Any more would cost divisions.
    [[nodiscard]] Side last_of(AxisSet set) const {
        std::vector<Axis> axes;
        for (const Axis& axis : std::views::reverse(kernel_.parallel)) {
            if (has(set, axis) && holds(search_.target.points(axes) < search_.long_side))
                axes.insert(axes.begin(), axis);
        }
        return side_of(std::move(axes));
    }

    [[nodiscard]] std::vector<Axis> all_but(const Side& one, const Side& other) const {
        std::vector<Axis> rest = kernel_.parallel;
        const AxisSet taken = axis_set(one.axes) | axis_set(other.axes);
        std::erase_if(rest, [&](const Axis& axis) { return has(taken, axis); });
        return rest;
    }

    [[nodiscard]] bool varies(ValueId id, const Side& side) const {
        return side.position ? std::ranges::count(dependence_[id].variables, *side.position) > 0
                             : (dependence_[id].axes & axis_set(side.axes)) != 0;
    }

    [[nodiscard]] AxisSet axes_of(const Factor& factor) const {
        AxisSet axes = 0;
        for (const ValueId part : factor.parts) axes |= dependence_[part].axes;
        return axes;
    }

    [[nodiscard]] bool needs_nest(std::span<const ValueId> roots) const {
        return std::ranges::any_of(needed_for(kernel_, roots), [&](ValueId id) {
            return kernel_.values[id].kind == ValueKind::nest;
        });
    }

    /// Hands a value to the left factor, the right or the scalings, in pieces if need be. The
    /// term's outermost multiplication is always opened, since it says what may be rounded.
    bool sort_into(Product& product, std::vector<MathMode>& modes, ValueId id,
                   const Roles& roles) const {
        const Value& value = kernel_.values[id];
        if (!varies(id, roles.depth)) {
            product.scalings.push_back({Op::multiply, id});
            return true;
        }
        const bool can_open = value.kind == ValueKind::apply && value.math != MathMode::exact;
        const bool multiplies = can_open && value.op == Op::multiply;
        const bool of_rows = (dependence_[id].axes & roles.rows) != 0;
        const bool of_columns = (dependence_[id].axes & roles.columns) != 0;
        if (!(of_rows && of_columns) && !(multiplies && modes.empty())) {
            (of_columns ? product.right : product.left).parts.push_back(id);
            return true;
        }
        if (can_open && value.op == Op::divide && !varies(value.operands[1], roles.depth)) {
            product.scalings.push_back({Op::divide, value.operands[1]});
            return sort_into(product, modes, value.operands[0], roles);
        }
        modes.push_back(value.math);
        return multiplies && std::ssize(modes) <= most_multiplications &&
               sort_into(product, modes, value.operands[0], roles) &&
               sort_into(product, modes, value.operands[1], roles);
    }

    [[nodiscard]] std::optional<Product> distance(ValueId term, const Roles& roles) const {
        const Value& square = kernel_.values[term];
        if (square.kind != ValueKind::apply || square.op != Op::multiply ||
            square.math == MathMode::exact || square.operands[0] != square.operands[1])
            return std::nullopt;
        const Value& gap = kernel_.values[square.operands[0]];
        if (gap.kind != ValueKind::apply || gap.op != Op::subtract) return std::nullopt;
        for (const int first : {0, 1}) {
            Product product{
                {{gap.operands[first]}}, {{gap.operands[1 - first]}}, {}, square.dtype, true};
            if ((axes_of(product.left) & roles.columns) == 0 &&
                (axes_of(product.right) & roles.rows) == 0 &&
                (axes_of(product.right) & roles.columns) != 0 && !needs_nest(gap.operands))
                return product;
        }
        return std::nullopt;
    }

    [[nodiscard]] std::optional<Product> separated(ValueId term, const Roles& roles) const {
        if (std::optional<Product> found =
                search_.takes_distances ? distance(term, roles) : std::nullopt)
            return found;
        Product product{.element = kernel_.values[term].dtype};
        std::vector<MathMode> modes;
        if (!sort_into(product, modes, term, roles) || product.right.parts.empty() ||
            needs_nest(product.right.parts))
            return std::nullopt;
        if (!modes.empty() && std::ranges::count(modes, modes[0]) == std::ssize(modes))
            product.element = factor_type(modes[0]).value_or(product.element);
        return product;
    }

    /// Whether an offset moves by one element with the side's last coordinate.
    [[nodiscard]] bool steps_along(ValueId offset, const Side& side) const {
        const Value& value = kernel_.values[offset];
        if (offset == side.position) return true;
        if (value.kind == ValueKind::axis)
            return !side.axes.empty() && value.immediate == side.axes.back().id;
        if (!varies(offset, side)) return false;
        if (value.kind == ValueKind::apply && value.op != Op::quotient)
            return std::ranges::any_of(value.operands,
                                       [&](ValueId each) { return steps_along(each, side); });
        for (std::size_t i = 1; value.kind == ValueKind::affine && i < value.operands.size();
             i += 2) {
            const Size step = size_of_value(kernel_, value.operands[i], search_.target.tracer);
            if ((step.is(1) || step.is(-1)) && steps_along(value.operands[i + 1], side))
                return true;
        }
        return false;
    }

    void orient(Factor& factor, const Side& side, const Side& depth) const {
        int votes = 0;
        for (const ValueId id : needed_for(kernel_, factor.parts)) {
            const Value& value = kernel_.values[id];
            if (value.kind != ValueKind::load || !varies(id, side) || !varies(id, depth)) continue;
            votes += int{steps_along(value.operands[0], side)} -
                     int{steps_along(value.operands[0], depth)};
        }
        factor.runs_across = votes > 0;
    }

    [[nodiscard]] std::optional<PlainProducts> plain(const Axis& row, const Axis& column) const {
        PlainProducts found{.depth = side_of(kernel_.inner)};
        const Roles roles{AxisSet{1} << row.id, AxisSet{1} << column.id, found.depth};
        AxisSet left = 0;
        AxisSet right = 0;
        for (const Fold& fold : kernel_.folds) {
            std::optional<Product> product = separated(fold.inputs[0], roles);
            if (!product || !has(axes_of(product->left), row)) return std::nullopt;
            left |= axes_of(product->left);
            right |= axes_of(product->right);
            found.products.push_back(std::move(*product));
        }
        found.rows = last_of(left & ~right);
        found.columns = last_of(right & ~left);
        found.batch = all_but(found.rows, found.columns);
        for (Product& product : found.products) {
            orient(product.left, found.rows, found.depth);
            orient(product.right, found.columns, found.depth);
        }
        return found;
    }

    [[nodiscard]] std::optional<FoldedProducts::Table> table(ValueId result,
                                                             const Axis& row) const {
        const ValueId id = kernel_.values[result].operands[0];
        const NestParts nest(kernel_.values[id]);
        const Value& step = kernel_.values[nest.appended[0]];
        const Value& start = kernel_.values[nest.identity[0]];
        if (nest.inputs.size() > 1 || !is_float(step.dtype) || step.op != Op::add ||
            step.operands != Values{nest.earlier[0], nest.later[0]} ||
            start.kind != ValueKind::constant || start.immediate != 0 ||
            !dependence_[id].variables.empty())
            return std::nullopt;
        const Side depth{
            {}, nest.position, size_of_value(kernel_, nest.count, search_.target.tracer)};
        std::optional<Product> product =
            separated(nest.inputs[0], {AxisSet{1} << row.id, axis_set(kernel_.inner), depth});
        if (!product || !has(axes_of(product->left), row) || needs_nest(nest.inputs))
            return std::nullopt;
        return FoldedProducts::Table{result, depth, std::move(*product)};
    }

    /// Returns false if a fold varies with the features in any other way than a product does.
    bool add_seconds(FoldedProducts& found, const Axis& row) const {
        const Roles roles{AxisSet{1} << row.id, axis_set(found.features.axes), found.points};
        for (std::size_t index = 0; index < kernel_.folds.size(); ++index) {
            const Fold& fold = kernel_.folds[index];
            const auto varies_with_features = [&](ValueId id) {
                return varies(id, found.features);
            };
            if (std::ranges::any_of(fold.identity, varies_with_features) ||
                std::ranges::any_of(fold.combined, varies_with_features))
                return false;
            for (std::size_t part = 0; part < fold.inputs.size(); ++part) {
                if (!varies_with_features(fold.inputs[part])) continue;
                const bool adds = fold.kind == Fold::Kind::float_sum ||
                                  (fold.kind == Fold::Kind::exponentials && part > 0);
                std::optional<Product> product =
                    adds ? separated(fold.inputs[part], roles) : std::nullopt;
                if (!product) return false;
                found.seconds.push_back({index, part, std::move(*product)});
            }
        }
        return found.features.axes.empty() == found.seconds.empty();
    }

    [[nodiscard]] std::optional<FoldedProducts> folded(const Axis& row) const {
        FoldedProducts found{.points = side_of(kernel_.inner)};
        AxisSet left = 0;
        AxisSet right = 0;
        for (const ValueId id : live_values(kernel_)) {
            if (kernel_.values[id].kind != ValueKind::result) continue;
            std::optional<FoldedProducts::Table> own = table(id, row);
            if (!own ||
                (!found.tables.empty() && !holds(own->depth.size == found.tables[0].depth.size)))
                return std::nullopt;
            left |= axes_of(own->product.left);
            right |= axes_of(own->product.right);
            found.tables.push_back(std::move(*own));
        }
        std::vector<Axis> features = kernel_.parallel;
        std::erase_if(features, [&](const Axis& axis) { return has(left | right, axis); });
        found.features = side_of(std::move(features));
        if (!add_seconds(found, row)) return std::nullopt;
        for (FoldedProducts::Second& second : found.seconds) {
            right |= axes_of(second.product.right);
            orient(second.product.right, found.features, found.points);
        }
        found.rows = last_of(left & ~right);
        found.batch = all_but(found.rows, found.features);
        for (FoldedProducts::Table& own : found.tables) {
            orient(own.product.left, found.rows, own.depth);
            orient(own.product.right, found.points, own.depth);
        }
        const auto needs_table = [&](const Sink& sink) { return needs_nest(operands_of(sink)); };
        const auto shares_table = [&](const Fold& fold) {
            return needs_nest(fold.identity) || needs_nest(fold.combined);
        };
        if (std::ranges::any_of(kernel_.sinks, needs_table) ||
            std::ranges::any_of(kernel_.folds, shares_table))
            return std::nullopt;
        return found;
    }

    /// A term that shares its operands could otherwise be opened without end.
    static constexpr int most_multiplications = 8;

    const ProductSearch& search_;
    const Kernel& kernel_;
    std::vector<Dependence> dependence_;
};

/// One pass over each row, with nothing stored on the way.
bool may_hold_products(const ProductSearch& search) {
    const std::vector<Fold>& folds = search.kernel.folds;
    return !folds.empty() && !search.kernel.scans() && search.accesses.passes <= 1 &&
           !search.accesses.has_loop && !search.kernel.has_point_sinks();
}

}  // namespace

std::optional<PlainProducts> find_plain_products(const ProductSearch& search) {
    return may_hold_products(search) ? Reader(search).plain() : std::nullopt;
}

std::optional<FoldedProducts> find_folded_products(const ProductSearch& search) {
    return may_hold_products(search) && search.accesses.has_nest ? Reader(search).folded()
                                                                 : std::nullopt;
}

}  // namespace gk::plan
