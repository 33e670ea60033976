#include <fmt/format.h>

#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

/// The name that an argument such as `p` or `p.w` starts with, if it is one of those.
const dsl::Name* root_name(const dsl::Expr* written) {
    while (written != nullptr && base_of(*written) != nullptr) written = base_of(*written);
    return written != nullptr ? std::get_if<dsl::Name>(&written->node) : nullptr;
}

void require_marks(const Context& cx, const Arguments& a) {
    std::vector<std::string> names;
    for (std::size_t i = 1; i < a.size(); ++i) {
        const dsl::Name* name = root_name(a.written(i));
        if (name != nullptr && !cx.frame->differentiated.contains(name->text))
            names.push_back(name->text);
    }
    if (!names.empty()) throw UnmarkedNames{std::move(names)};
}

NodeId mark_of(Context& cx, const Array& x, const dsl::Expr* written) {
    if (is_complex(x.type.dtype))
        cx.fail(ErrorKind::type, "'grad' takes the derivative by real numbers, not complex ones",
                "name the two parts, and make the number of them with complex(re, im)");
    if (!is_float(x.type.dtype))
        cx.fail(ErrorKind::type,
                fmt::format("'grad' takes the derivative by floats, not {}", to_string(x)),
                "cast it first, as in x = f32(x), or pass a float such as 2.0");
    if (root_name(written) == nullptr || cx.graph[x.node].kind != ir::NodeKind::mark)
        cx.fail(ErrorKind::argument, "'grad' takes the derivative by a name of this kernel",
                "give that array a name before it is used");
    return x.node;
}

Value gradient(Context& cx, const Arguments& a) {
    if (cx.frame->kind != Frame::Kind::kernel)
        cx.fail(ErrorKind::context, "'grad' is for kernels only",
                "write kernel slope(x) { return grad(sum(f(x)), x) }");
    require_marks(cx, a);
    const Array y = a.array(0);
    if (y.rank != 0 || !is_float(y.type.dtype))
        cx.fail(y.rank != 0 ? ErrorKind::rank : ErrorKind::type,
                fmt::format("'grad' takes the derivative of a float scalar, not {}", to_string(y)),
                is_complex(y.type.dtype) ? "take abs(...) or real(...) of it"
                                         : "sum(...) makes a scalar of an array");
    Nodes marks;
    Tuple by;
    for (std::size_t i = 1; i < a.size(); ++i) {
        by.items.push_back(a[i].as<Tuple>() != nullptr ? a[i] : a.array(i));
        map_arrays(by.items.back(), [&](const Array& x) {
            marks.push_back(mark_of(cx, x, a.written(i)));
            return x;
        });
    }
    std::size_t next = 0;
    return map_arrays(by.items.size() == 1 ? by.items[0] : by, [&](const Array& x) {
        Array result = cx.array(cx.graph.gradient(y.node, marks, next++), x.type);
        if (result.type.origin == Origin::blank) result.type.origin = Origin::plain;
        return result;
    });
}

Value stop_gradient(Context& cx, const Arguments& a) {
    return map_arrays(a[0].as<Tuple>() != nullptr ? a[0] : a.array(0), [&](const Array& x) {
        return cx.has_marks && !x.host && !x.constant && is_inexact(x.type.dtype)
                   ? cx.array(cx.graph.stop_gradient(x.node), x.type)
                   : x;
    });
}

}  // namespace

std::vector<Builtin> gradient_builtins() {
    return {
        {"grad", "y, a, ...", Place::kernels, gradient,
         "in a kernel, the derivative of the float scalar y by the float array that a names. "
         "A tuple or record gives one of the same form, and several names give a tuple."},
        {"stop_grad", "x", Place::anywhere, stop_gradient, "x, with the derivative 0."},
    };
}

}  // namespace gk::check
