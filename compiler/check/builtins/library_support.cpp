// What the library needs and gk cannot say. Like the library's own helpers, these begin with `_`,
// which hides them from scripts.
#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/fixed_sizes.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

Value firm_type(Context& cx, const Arguments& a) {
    const Type type = settled_type(cx, a.array(0).type);
    return type.origin == Origin::yielding ? DType::f32 : part_type(type.dtype);
}

Value precise(Context& cx, const Arguments& a) {
    Array x = a.array(0);
    if (x.type.dtype == DType::f64) return x;
    return convert(cx, x, {.dtype = DType::f64, .origin = Origin::yielding});
}

Value like(Context& cx, const Arguments& a) {
    Type type = settled_type(cx, a.array(1).type);
    type.twins.reset();
    if (type.origin == Origin::blank) type.origin = Origin::plain;
    return convert(cx, a.array(0), type);
}

Value axes(Context& cx, const Arguments& a) {
    Tuple all;
    for (const std::int64_t axis : axes_argument(cx, a[0], a.array(1).rank))
        all.items.emplace_back(cx.untyped(cx.graph.integer(axis)));
    return all;
}

Value small_size(Context& cx, const Arguments& a) {
    const std::int64_t most = cx.graph.constant_of(a.integer(1)).value().as_int();
    const std::optional<std::int64_t> size =
        cx.in_fn() ? std::nullopt : fix_size_if_small(cx, a.integer(0), most);
    return cx.untyped(cx.graph.integer(size.value_or(0)));
}

Value prefer(Context& cx, const Arguments& a) {
    const NodeId condition = as_condition(cx, a[0], "a preference").node;
    return cx.typed(cx.graph.preference(condition));
}

Value require_sizes(Context& cx, const Arguments& a) {
    const NodeId holds = as_condition(cx, a[0], "what is required").node;
    cx.require(holds, ErrorKind::shape, a.string(1), integers_argument(cx, a[2], "a size"));
    return None{};
}

}  // namespace

std::vector<Builtin> library_support_builtins() {
    using enum Place;
    return {
        {"_axes", "axes, x", anywhere, axes,
         "the tuple of the axes of x that a number, a list or None stands for."},
        {"_firm_type", "x", anywhere, firm_type,
         "dtype(real(x)), but f32 for an f64 that would give way, and so widens nothing."},
        {"_precise", "x", anywhere, precise, "x in f64, which gives way unless x was a firm one."},
        {"_like", "x, other", anywhere, like, "the floats x, in the type of the floats `other`."},
        {"_small_size", "size, most", anywhere, small_size,
         "the size as a constant, for which the call is then checked. 0 if it is greater or cannot "
         "be told."},
        {"_prefer", "condition", anywhere, prefer,
         "a condition on sizes that chooses a short cut. A plan has only the side that it takes."},
        {"_require_sizes", "condition, message, sizes", anywhere, require_sizes,
         "fails unless the condition on sizes holds. Each {} in the message shows one of them."},
    };
}

}  // namespace gk::check
