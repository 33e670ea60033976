#include <algorithm>

#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/complex.hpp"
#include "compiler/check/elementwise.hpp"
#include "compiler/check/groups.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

using ir::Combiner;

Grouping grouping_of(const Arguments& a) {
    return {a[a.size() - 3], a[a.size() - 2], a[a.size() - 1]};
}

/// The axes or the groups of one reduction, and what its result gets back of them.
class Reduced {
public:
    /// `axis` is that argument, and `keepdims` the next. The last three say what the groups are.
    Reduced(Context& cx, NodeId x, const Arguments& a, std::size_t axis)
        : axes(axes_argument(cx, a[axis], cx.graph.rank(x))),
          cx_(cx),
          x_(x),
          keeps_(flag_argument(cx, a[axis + 1], "keepdims")) {
        std::ranges::sort(axes);
        const Grouping grouping = grouping_of(a);
        if (!grouping.is_given()) return;
        if (a.has(axis) || keeps_) {
            cx.fail(ErrorKind::argument,
                    "groups are of the first axis, and take no 'axis' or 'keepdims'",
                    "bring another axis to the front with moveaxis");
        }
        groups.emplace(cx, x, grouping);
    }

    ir::Attributes axes;
    std::optional<Groups> groups;

    [[nodiscard]] NodeId of(NodeId x, Combiner combiner) const {
        return groups ? groups->reduce(x, combiner) : cx_.graph.reduce(x, combiner, axes);
    }

    [[nodiscard]] NodeId count() const {
        if (groups) return groups->sizes(cx_.graph.rank(x_));
        Nodes sizes;
        for (const std::int64_t axis : axes)
            sizes.push_back(cx_.graph.dim(x_, static_cast<int>(axis)));
        return cx_.graph.product(sizes);
    }

    [[nodiscard]] Array finish(NodeId result, const Type& type) const {
        if (keeps_) {
            for (const std::int64_t axis : axes)
                result = cx_.graph.expand(result, 1, static_cast<int>(axis));
        }
        return cx_.array(result, type);
    }

private:
    Context& cx_;
    NodeId x_;
    bool keeps_;
};

/// Sums and products of integers are done in 64 bits, and those of 8-bit floats give f32.
Array accumulated(Context& cx, const Array& x, Combiner combiner) {
    const bool widens = combiner == Combiner::sum || combiner == Combiner::product;
    if (!widens && is_complex(x.type.dtype))
        cx.fail(ErrorKind::type, "complex numbers have no order", "use abs(z), real(z) or imag(z)");
    if (!widens || x.type.dtype == DType::u64) return x;
    if (is_eight_bit_float(x.type.dtype)) return convert(cx, x, {DType::f32});
    return is_inexact(x.type.dtype) ? x : cast(cx, x, DType::i64);
}

Value reduce(Context& cx, const Array& given, const Arguments& a, std::size_t axis,
             Combiner combiner, std::string_view if_empty = {}) {
    ir::GraphBuilder& g = cx.graph;
    const Array x = accumulated(cx, given, combiner);
    const Reduced reduced(cx, x.node, a, axis);
    if (!if_empty.empty() && !reduced.groups) {
        cx.require_if_needed(g.apply(Op::greater, {reduced.count(), g.integer(0)}),
                             ErrorKind::value,
                             fmt::format("'{}' has no value over no elements", if_empty));
    }
    const NodeId result = reduced.of(x.node, combiner);
    return reduced.finish(result, gives_position(combiner) ? Type{DType::i64} : x.type);
}

auto plain(Combiner combiner) {
    return [=](Context& cx, const Arguments& a) { return reduce(cx, a.data(0), a, 1, combiner); };
}

auto logical(Combiner combiner, std::string_view role) {
    return [=](Context& cx, const Arguments& a) {
        return reduce(cx, as_condition(cx, a[0], role), a, 1, combiner);
    };
}

auto position_of(Combiner combiner, std::string_view name) {
    return [=](Context& cx, const Arguments& a) {
        const Array x = a.data(0);
        if (a.has(1)) axis_argument(cx, a[1], x.rank);
        return reduce(cx, x, a, 1, combiner, name);
    };
}

Value mean(Context& cx, const Arguments& arguments) {
    ir::GraphBuilder& g = cx.graph;
    const Array x = arguments.data(0);
    const Reduced reduced(cx, x.node, arguments, 1);
    const Type type = float_type(cx, x.type);
    // Integers add exactly where they cannot overflow, and are rounded to f32 only at the end.
    const bool floats = is_inexact(x.type.dtype);
    const DType summed = floats                      ? g.dtype(x.node)
                         : size_of(x.type.dtype) < 8 ? DType::i64
                                                     : DType::f64;
    const DType divided = floats ? summed : DType::f64;
    const NodeId total = g.cast(reduced.of(g.cast(x.node, summed), Combiner::sum), divided);
    const NodeId quotient = g.apply(Op::divide, {total, g.cast(reduced.count(), divided)});
    return reduced.finish(g.cast(quotient, working_type(type.dtype)), type);
}

Array variance(Context& cx, const Arguments& arguments, bool root) {
    ir::GraphBuilder& g = cx.graph;
    const Array x = arguments.data(0);
    const Reduced reduced(cx, x.node, arguments, 1);
    const Type type = float_type(cx, part_type(x.type));
    const DType working = is_integer(x.type.dtype) && size_of(x.type.dtype) > 2
                              ? DType::f64
                              : working_type(type.dtype);
    NodeId divisor = g.cast(reduced.count(), DType::f64);
    if (arguments.has(3)) {
        const Array ddof = arguments.array(3);
        if (ddof.rank != 0) cx.fail(ErrorKind::rank, "ddof must be a scalar");
        divisor =
            g.apply(Op::maximum, {g.apply(Op::subtract, {divisor, g.cast(ddof.node, DType::f64)}),
                                  g.number(0, DType::f64)});
    }
    const auto squares_of = [&](NodeId values) {
        return reduced.of(g.cast(values, working), Combiner::deviation);
    };
    const NodeId squares =
        is_complex(x.type.dtype)
            ? g.apply(Op::add, {squares_of(g.part(x.node, 0)), squares_of(g.part(x.node, 1))})
            : squares_of(x.node);
    NodeId result = g.apply(Op::divide, {squares, g.cast(divisor, working)});
    if (root) result = g.apply(Op::sqrt, {result});
    // The root has no slope at 0. As in `norm`, this choice gives it the slope 0.
    if (root && cx.has_marks) {
        const NodeId zero = g.number(0, working);
        result = g.select(g.apply(Op::equal, {result, zero}), zero, result);
    }
    return reduced.finish(g.cast(result, working_type(type.dtype)), type);
}

int scan_axis(Context& cx, const Value& axis, int rank) {
    if (axis.as<None>() == nullptr) return axis_argument(cx, axis, rank);
    if (rank != 1) {
        cx.fail(ErrorKind::argument,
                fmt::format("a scan of an array of rank {} needs an axis", rank),
                rank == 0 ? "" : "write axis=0 or axis=-1, or reshape it to a vector");
    }
    return 0;
}

/// Of a scan, whose `axis` is that argument and whose `offsets` the next.
std::optional<Groups> scanned_groups(Context& cx, NodeId x, const Arguments& a, std::size_t axis) {
    if (!a.has(axis + 1)) return std::nullopt;
    if (a.has(axis)) {
        cx.fail(ErrorKind::argument, "groups are of the first axis, and take no 'axis'",
                "bring another axis to the front with moveaxis");
    }
    const Value none;
    return Groups(cx, x, {a[axis + 1], none, none});
}

auto running(Combiner combiner) {
    return [=](Context& cx, const Arguments& a) -> Value {
        const Array x = accumulated(cx, a.data(0), combiner);
        if (const std::optional<Groups> groups = scanned_groups(cx, x.node, a, 1))
            return cx.array(groups->scan(x.node, combiner), x.type);
        return cx.array(cx.graph.scan(x.node, combiner, scan_axis(cx, a[1], x.rank)), x.type);
    };
}

Value recurrence(Context& cx, const Arguments& arguments) {
    ir::GraphBuilder& g = cx.graph;
    Array a = arguments.array(0);
    Array b = arguments.array(1);
    Type type = is_inexact(a.type.dtype) || is_inexact(b.type.dtype)
                    ? float_type(cx, settled_type(cx, promote(cx, a.type, b.type)))
                    : Type{.dtype = DType::i64, .origin = std::max(a.type.origin, b.type.origin)};
    if (type.origin == Origin::blank) type.origin = Origin::plain;
    // A factor close to 1 compounds its rounding, so one that has f64's digits keeps them.
    if (part_type(a.type.dtype) != DType::f64) a = convert(cx, a, type);
    b = convert(cx, b, type);
    const Nodes both{a.node, b.node};
    const int rank = std::max(a.rank, b.rank);
    if (rank == 0)
        cx.fail(ErrorKind::rank, "'recurrence' runs along an axis, and scalars have none");
    return cx.array(g.recurrence(g.stretch(a.node, both), g.stretch(b.node, both), rank - 1), type);
}

/// A user's fn over k values, as the operands of a custom `reduce` or `scan`.
class Combination {
public:
    Combination(Context& cx, const Value& function, const Value& x,
                const std::vector<Value>& initial)
        : cx_(cx), function_(function), is_tuple_(x.as<Tuple>() != nullptr) {
        if (function.as<const Function*>() == nullptr) {
            cx.fail(ErrorKind::type,
                    fmt::format("expected a fn to combine with, found {}", to_string(function)));
        }
        if (is_tuple_) names_ = x.as<Tuple>()->names;
        for (const Value& item : items_of(x))
            arrays_.push_back(as_array(cx, item, "what is combined"));
        if (arrays_.empty() || (!initial.empty() && initial.size() != arrays_.size())) {
            cx.fail(ErrorKind::argument, fmt::format("{} values are combined, but 'init' has {}",
                                                     arrays_.size(), initial.size()));
        }
        for (std::size_t i = 0; i < arrays_.size(); ++i) {
            types.push_back(arrays_[i].type);
            if (initial.empty()) continue;
            identities_.push_back(as_array(cx, initial[i], "'init'"));
            if (identities_[i].rank != 0) cx.fail(ErrorKind::rank, "'init' must be a scalar");
            types[i] = promote(cx, types[i], identities_[i].type);
        }
        while (!combine()) {
        }
        Nodes all;
        for (const Array& array : arrays_) all.push_back(array.node);
        for (std::size_t i = 0; i < arrays_.size(); ++i) {
            sources.push_back(cx.graph.stretch(convert(cx, arrays_[i], types[i]).node, all));
            if (!initial.empty()) identity_.push_back(convert(cx, identities_[i], types[i]).node);
        }
    }

    Nodes sources;  ///< the arrays, in one shape
    std::vector<Type> types;

    Value results(ir::NodeKind kind, const ir::Attributes& axes, std::optional<NodeId> bounds,
                  const std::function<Array(NodeId, const Type&)>& finish) {
        const NodeId whole =
            cx_.graph.custom_fold(kind, axes, sources, variables_, combined_, identity_, bounds);
        Tuple parts{.names = names_};
        for (const Type& type : types) {
            const NodeId part =
                cx_.graph.result(whole, parts.items.size(), working_type(type.dtype));
            parts.items.emplace_back(finish(part, type));
        }
        return is_tuple_ ? Value{parts} : parts.items[0];
    }

private:
    /// Calls the fn on variables. Returns false if its results have widened the types.
    bool combine() {
        ir::GraphBuilder& g = cx_.graph;
        variables_.clear();
        combined_.clear();
        std::vector<Argument> arguments;
        for (int side = 0; side < 2; ++side) {
            for (const Type& type : types) {
                variables_.push_back(g.variable(working_type(type.dtype)));
                arguments.push_back({"", cx_.array(variables_.back(), type)});
            }
        }
        Frame per_element{Frame::Kind::fn, cx_.frame->scope, nullptr,
                          cx_.frame->name, cx_.frame->call,  cx_.frame};
        const Setting<Frame*> inside(cx_.frame, &per_element);
        const Setting<NodeId> everywhere(cx_.guard, g.boolean(true));
        const std::vector<Value> combined = items_of(call(cx_, function_, arguments));
        if (combined.size() != types.size()) {
            cx_.fail(ErrorKind::type, fmt::format("{} values are combined, but the fn returns {}",
                                                  types.size(), combined.size()));
        }
        bool is_final = true;
        for (std::size_t i = 0; i < types.size(); ++i) {
            const Array result = as_array(cx_, combined[i], "the fn's result");
            const Type wider = promote(cx_, types[i], result.type);
            is_final =
                is_final && wider.dtype == types[i].dtype && wider.untyped == types[i].untyped;
            types[i] = wider;
            if (is_final) combined_.push_back(convert(cx_, result, wider).node);
        }
        if (!is_final) return false;
        for (Type& type : types) {
            is_final = is_final && !type.untyped;
            type = settled_type(cx_, type);
        }
        return is_final;
    }

    Context& cx_;
    const Value& function_;
    bool is_tuple_;
    std::vector<std::string> names_;
    std::vector<Array> arrays_;
    std::vector<Array> identities_;
    Nodes variables_, combined_, identity_;
};

Value custom_reduce(Context& cx, const Arguments& a) {
    Combination combination(cx, a[0], a[1], items_of(a[2]));
    const Reduced reduced(cx, combination.sources[0], a, 3);
    const auto finish = [&](NodeId part, const Type& type) { return reduced.finish(part, type); };
    if (!reduced.groups) return combination.results(ir::NodeKind::reduce, reduced.axes, {}, finish);
    for (NodeId& source : combination.sources) source = reduced.groups->in_order(source);
    return combination.results(ir::NodeKind::group_reduce, {0}, reduced.groups->offsets(), finish);
}

Value custom_scan(Context& cx, const Arguments& a) {
    Combination combination(cx, a[0], a[1], {});
    const int rank = cx.graph.rank(combination.sources[0]);
    const std::optional<Groups> groups = scanned_groups(cx, combination.sources[0], a, 2);
    return combination.results(ir::NodeKind::scan, {groups ? 0 : scan_axis(cx, a[2], rank)},
                               groups ? std::optional(groups->restarts(rank)) : std::nullopt,
                               [&](NodeId part, const Type& type) { return cx.array(part, type); });
}

bool is_integer_literal(const dsl::Expr* written) {
    if (written == nullptr) return false;
    const auto* signed_number = std::get_if<dsl::Unary>(&written->node);
    return std::holds_alternative<dsl::IntLiteral>(
        (signed_number != nullptr ? *signed_number->operand : *written).node);
}

auto extreme(Combiner combiner, Op op) {
    return [=](Context& cx, const Arguments& a) -> Value {
        const std::string_view name = op == Op::maximum ? "max" : "min";
        if (!a.has(1)) {
            refuse_single_element(cx, name, "x", a[0]);
            return reduce(cx, a.data(0), a, 2, combiner, name);
        }
        if (a.has(2) || a.has(3))
            cx.fail(ErrorKind::argument, fmt::format("'{}' of two arrays takes no axis", name));
        if (grouping_of(a).is_given())
            cx.fail(ErrorKind::argument, fmt::format("'{}' of two arrays takes no groups", name));
        const Array x = a.array(0);
        const Array y = a.array(1);
        if (is_integer_literal(a.written(1))) {
            const __int128 value = exact_value(*cx.graph.constant_of(y.node));
            if (-x.rank <= value && value < x.rank) {
                cx.fail(ErrorKind::argument,
                        fmt::format("{} could be a number to compare with, or an axis",
                                    static_cast<int>(value)),
                        fmt::format("write {}(x, {}) or {}(x, axis={})", info(op).name,
                                    static_cast<int>(value), name, static_cast<int>(value)));
            }
        }
        return elementwise(cx, op, {x, y});
    };
}

Value sorted_groups(Context& cx, const Arguments& a) {
    const Array x = a.data(0);
    const Reduced reduced(cx, x.node, a, 1);
    Type type = x.type;
    type.twins.reset();
    return Tuple{{cx.array(reduced.groups->sorted(round_half(cx, x).node), type),
                  cx.typed(cx.graph.cast(reduced.groups->offsets(), DType::i64))}};
}

Value at_rows(Context& cx, const Arguments& a) {
    const Grouping grouping = grouping_of(a);
    if (!grouping.is_given()) return a[0];
    const Array of_groups = a.data(0);
    return cx.array(Groups(cx, a.data(1).node, grouping).at_rows(of_groups.node), of_groups.type);
}

}  // namespace

std::vector<Builtin> reduction_builtins() {
    using enum Place;
    constexpr std::string_view over_axes =
        "x, *, axis=None, keepdims=false, offsets=None, by=None, groups=None";
    constexpr std::string_view or_pair =
        "x, y=None, *, axis=None, keepdims=false, offsets=None, by=None, groups=None";
    constexpr std::string_view with_ddof =
        "x, *, axis=None, keepdims=false, ddof=0, offsets=None, by=None, groups=None";
    constexpr std::string_view along = "x, *, axis=None, offsets=None";
    return {
        {"sum", over_axes, arrays, plain(Combiner::sum),
         "the sum, of all elements or along the axes."},
        {"prod", over_axes, arrays, plain(Combiner::product),
         "the product, of all elements or along the axes."},
        {"min", or_pair, anywhere, extreme(Combiner::minimum, Op::minimum),
         "the least element, or NaN if any is; with y, minimum(x, y)."},
        {"max", or_pair, anywhere, extreme(Combiner::maximum, Op::maximum),
         "the greatest element, or NaN if any is; with y, maximum(x, y)."},
        {"argmin", over_axes, arrays, position_of(Combiner::argmin, "argmin"),
         "the position of the first least element, or of the first NaN."},
        {"argmax", over_axes, arrays, position_of(Combiner::argmax, "argmax"),
         "the position of the first greatest element, or of the first NaN."},
        {"any", over_axes, arrays, logical(Combiner::maximum, "'x' of 'any'"),
         "whether some element is true."},
        {"all", over_axes, arrays, logical(Combiner::minimum, "'x' of 'all'"),
         "whether every element is true."},
        {"mean", over_axes, arrays, mean, "the average."},
        {"var", with_ddof, arrays,
         [](Context& cx, const Arguments& a) { return variance(cx, a, false); },
         "the variance: the squared distances from the mean, divided by their count less ddof."},
        {"std", with_ddof, arrays,
         [](Context& cx, const Arguments& a) { return variance(cx, a, true); },
         "the standard deviation, the root of var."},
        {"cumsum", along, arrays, running(Combiner::sum), "the running sum along an axis."},
        {"cumprod", along, arrays, running(Combiner::product),
         "the running product along an axis."},
        {"cummin", along, arrays, running(Combiner::minimum),
         "the least element so far along an axis."},
        {"cummax", along, arrays, running(Combiner::maximum),
         "the greatest element so far along an axis."},
        {"recurrence", "a, b", arrays, recurrence,
         "y[i] = a[i] * y[i - 1] + b[i] along the last axis, starting from 0. a and b broadcast "
         "together."},
        {"_greatest", over_axes, arrays, plain(Combiner::maximum),
         "as max, but the type's least value over no elements."},
        {"_sorted_groups", over_axes, arrays, sorted_groups,
         "x with its first axis last, sorted by group and then by value, and the groups' offsets "
         "there."},
        {"_at_rows", "of_groups, x, *, offsets=None, by=None, groups=None", anywhere, at_rows,
         "for each row of x, what of_groups has for its group. Without groups, of_groups itself."},
        {"reduce", "f, x, init, *, axis=None, keepdims=false, offsets=None, by=None, groups=None",
         arrays, custom_reduce,
         "x combined by the associative and commutative fn f, whose identity is init. x and init "
         "may be tuples."},
        {"scan", "f, x, *, axis=None, offsets=None", arrays, custom_scan,
         "x combined by the associative fn f up to each position along an axis. x may be a tuple."},
    };
}

}  // namespace gk::check
