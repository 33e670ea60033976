// Assertions, files, output and gradients: the built-ins that do more than compute from arguments.
#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

Value assertion(Context& cx, const Arguments& a) {
    const Array condition = as_condition(cx, a[0], "what is asserted");
    std::string message = a.string(1);
    if (!cx.frame->scope->is_library) message = message.empty() ? "assertion failed" : "assertion failed: " + message;
    if (condition.host) {
        cx.require_if_needed(condition.node, ErrorKind::assertion, message);
    } else {
        cx.assert_all(condition.node, message);
    }
    return None{};
}

Value load(Context& cx, const Arguments& a) {
    FilePart part;
    if (const auto* name = a[1].as<std::string>()) {
        part = *name;
    } else if (a.has(1)) {
        const std::optional<Scalar> number = cx.fixed_value(a.integer(1));
        if (!number) cx.fail(ErrorKind::argument, "a column's number must be known before the statement runs", "give it a name first");
        part = number->as_int();
    }
    cx.checked.loads = true;
    const std::string variable = fmt::format("#loaded{}", cx.checked.inputs.size());
    return cx.add_input(variable, cx.request.environment.load(cx.here(), variable, a.string(0), part));
}

Value gradient(Context& cx, const Arguments& a) {
    ir::GraphBuilder& g = cx.graph;
    if (cx.frame->kind != Frame::Kind::kernel) {
        cx.fail(ErrorKind::context, "'grad' belongs in a kernel", "the top level stores each value, and forgets how it was made");
    }
    const Array y = a.array(0);
    if (y.rank != 0 || !is_float(y.type.dtype)) {
        cx.fail(ErrorKind::type, fmt::format("'grad' differentiates a float scalar, not {}", to_string(y)),
                y.rank != 0 ? "take the gradient of its sum" : "");
    }
    Tuple gradients;
    for (std::size_t i = 1; i < a.size(); ++i) {
        Array by = a.array(i);
        if (!is_float(by.type.dtype)) {
            cx.fail(ErrorKind::type, fmt::format("a gradient is taken by floats, not by {}", to_string(by.type)),
                    "cast it first, as in x = f32(x)");
        }
        if (g[by.node].kind != ir::NodeKind::mark) {
            cx.fail(ErrorKind::argument, "a gradient is taken by a name that this kernel binds",
                    "give the value a name, and compute the result from that");
        }
        const NodeId slope = g.add({ir::NodeKind::gradient, g.dtype(by.node), by.rank, {y.node, by.node}});
        gradients.items.emplace_back(cx.array(slope, by.type));
    }
    return gradients.items.size() == 1 ? gradients.items[0] : gradients;
}

}  // namespace

std::vector<Builtin> effect_builtins() {
    using enum Place;
    return {
        {"assert", "condition, message=\"\"", arrays, assertion, "fails unless all of the condition is true."},
        {"grad", "y, a, ...", arrays, gradient, "in a kernel, the derivative of the scalar y by the array that a names; by several, a tuple."},
        {"load", "path, name=None", top_level, load, "the array in a .npy, .npz, .csv, .tsv, .txt or .png file, or its member or column."},
        {"save", "path, x", statement, {}, "writes x in the format of the path's extension. Arrays given by name become members or columns."},
        {"print", "value, ...", statement, {}, "writes the values on a line, separated by spaces."},
        {"plot", "x, y=None, *, to=None", statement, {}, "draws y against x, or a vector against its positions, in the terminal or a PNG file."},
        {"show", "image, *, to=None", statement, {}, "draws a matrix or an image, in the terminal or a PNG file."},
        {"assert_equal", "a, b", statement, {}, "fails unless the shapes and values are equal, or b is a scalar that all of a equals."},
        {"assert_close", "a, b, rtol=1e-5, atol=1e-8", statement, {}, "as assert_equal, but each a may be atol + rtol * abs(b) from b."},
    };
}

}  // namespace gk::check
