#include <fmt/format.h>

#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

void require_marks(const Context& cx, const Arguments& a) {
    std::vector<std::string> names;
    for (std::size_t i = 1; i < a.size(); ++i) {
        const auto* name = std::get_if<dsl::Name>(&a.written(i)->node);
        if (name != nullptr && !cx.frame->differentiated.contains(name->text))
            names.push_back(name->text);
    }
    if (!names.empty()) throw UnmarkedNames{std::move(names)};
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
                "sum(...) makes a scalar of an array");
    Nodes marks;
    for (std::size_t i = 1; i < a.size(); ++i) {
        const Array x = a.array(i);
        if (!is_float(x.type.dtype))
            cx.fail(ErrorKind::type,
                    fmt::format("'grad' takes the derivative by floats, not {}", to_string(x)),
                    "cast it first, as in x = f32(x), or pass a float such as 2.0");
        if (!std::holds_alternative<dsl::Name>(a.written(i)->node) ||
            cx.graph[x.node].kind != ir::NodeKind::mark)
            cx.fail(ErrorKind::argument, "'grad' takes the derivative by a name of this kernel",
                    "give that array a name before it is used");
        marks.push_back(x.node);
    }
    Tuple gradients;
    for (std::size_t i = 0; i < marks.size(); ++i) {
        Array result = cx.array(cx.graph.gradient(y.node, marks, i), a.array(1 + i).type);
        if (result.type.origin == Origin::blank) result.type.origin = Origin::plain;
        gradients.items.emplace_back(result);
    }
    return marks.size() == 1 ? gradients.items[0] : Value{gradients};
}

Value stop_gradient(Context& cx, const Arguments& a) {
    const Array x = a.array(0);
    return cx.has_marks && !x.host && !x.constant && is_float(x.type.dtype)
               ? cx.array(cx.graph.stop_gradient(x.node), x.type)
               : x;
}

}  // namespace

std::vector<Builtin> gradient_builtins() {
    return {
        {"grad", "y, a, ...", Place::arrays, gradient,
         "in a kernel, the derivative of the float scalar y by the float array that a names. "
         "Several names give a tuple."},
        {"stop_grad", "x", Place::anywhere, stop_gradient, "x, with the derivative 0."},
    };
}

}  // namespace gk::check
