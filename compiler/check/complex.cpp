#include "compiler/check/complex.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/check/calls.hpp"
#include "compiler/check/elementwise.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

/// A constant whole power up to this is spelled out as products.
constexpr double max_spelled_power = 1024;

const Function* library_function(Context& cx, std::string_view name) {
    return cx.scopes().function(Scope{.is_library = true}, fmt::format("_complex_{}", name));
}

Array call_library(Context& cx, const Function* function, const std::vector<Array>& operands) {
    std::vector<Argument> arguments;
    for (const Array& operand : operands) arguments.push_back({"", operand});
    return as_array(cx, call(cx, function, arguments));
}

/// Untyped numbers stay so only among scalars.
Type common_type(Context& cx, std::span<const Array> operands) {
    const Type type = complex_type(cx, promote(cx, operands));
    const bool has_array = std::ranges::any_of(operands, [](const Array& x) { return x.rank > 0; });
    return has_array ? settled_type(cx, type) : type;
}

Array made_of(Context& cx, NodeId node, const Type& type, std::span<const Array> operands) {
    Array result = cx.array(node, type);
    result.constant = std::ranges::all_of(operands, &Array::constant);
    return result;
}

/// By squaring. `exponent` is not 0.
NodeId spelled_power(ir::GraphBuilder& g, NodeId z, int exponent) {
    if (exponent < 0)
        return g.apply(Op::divide, {g.number(1, g.dtype(z)), spelled_power(g, z, -exponent)});
    if (exponent == 1) return z;
    const NodeId root = spelled_power(g, z, exponent / 2);
    const NodeId square = g.apply(Op::multiply, {root, root});
    return exponent % 2 == 0 ? square : g.apply(Op::multiply, {square, z});
}

Array power(Context& cx, const std::vector<Array>& operands, const Type& type) {
    const Array z = convert(cx, operands[0], type);
    const Array& exponent = operands[1];
    if (const std::optional<Scalar> known = cx.graph.constant_of(exponent.node)) {
        const double n = known->as_float();
        if (n != 0 && n == std::trunc(n) && std::abs(n) <= max_spelled_power)
            return made_of(cx, spelled_power(cx.graph, z.node, static_cast<int>(n)), type,
                           operands);
    }
    if (!is_inexact(exponent.type.dtype))
        return call_library(cx, library_function(cx, "whole_power"), {z, exponent});
    return call_library(cx, library_function(cx, "power"), {z, convert(cx, exponent, type)});
}

}  // namespace

Type part_type(Type type) {
    type.dtype = part_type(type.dtype);
    return type;
}

Type complex_type(Context& cx, const Type& parts) {
    Type type = float_type(cx, part_type(parts));
    type.dtype = complex_type(type.dtype);
    type.twins.reset();
    // Only real arrays wait to learn their type, so this is a default from here on.
    if (type.origin == Origin::blank) type.stray = cx.here();
    if (type.origin != Origin::yielding) type.origin = Origin::plain;
    return type;
}

Array make_complex(Context& cx, const Array& real, const Array& imaginary) {
    const std::array parts{real, imaginary};
    const Type type = common_type(cx, parts);
    const NodeId first = convert(cx, real, part_type(type)).node;
    return made_of(cx, cx.graph.complex(first, convert(cx, imaginary, part_type(type)).node), type,
                   parts);
}

Array part_of(Context& cx, const Array& z, int which) {
    return made_of(cx, cx.graph.part(z.node, which), part_type(z.type), {&z, 1});
}

bool has_complex(std::span<const Array> operands) {
    return std::ranges::any_of(operands, [](const Array& x) { return is_complex(x.type.dtype); });
}

Array complex_elementwise(Context& cx, Op op, std::vector<Array> operands) {
    const Type type = common_type(cx, operands);
    if (op == Op::pow) return power(cx, operands, type);
    Nodes nodes;
    for (Array& operand : operands) {
        operand = convert(cx, operand, type);
        nodes.push_back(operand.node);
    }
    if (op == Op::abs)
        return elementwise(cx, Op::hypot,
                           {part_of(cx, operands[0], 0), part_of(cx, operands[0], 1)});
    if (const Function* function = library_function(cx, info(op).name))
        return call_library(cx, function, operands);
    const NodeId result = cx.graph.apply(op, nodes);
    return made_of(cx, result, is_complex(cx.graph.dtype(result)) ? type : Type{DType::boolean},
                   operands);
}

}  // namespace gk::check
