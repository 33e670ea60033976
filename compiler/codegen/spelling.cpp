#include "compiler/codegen/spelling.hpp"

#include <fmt/format.h>

#include <cmath>

namespace gk::codegen {
namespace {

using namespace ir;

std::string_view infix(Op op) {
    switch (op) {
        case Op::add: return "+";
        case Op::subtract: return "-";
        case Op::multiply: return "*";
        case Op::divide: return "/";
        case Op::bit_and: return "&";
        case Op::bit_or: return "|";
        case Op::bit_xor: return "^";
        case Op::equal: return "==";
        case Op::not_equal: return "!=";
        case Op::less: return "<";
        case Op::less_equal: return "<=";
        case Op::greater: return ">";
        case Op::greater_equal: return ">=";
        default: return {};
    }
}

std::string cast(DType to, DType from, std::string x, Headers& headers) {
    if (is_half(from)) {
        x = fmt::format("widen({})", x);
        from = DType::f32;
    }
    if (is_half(to)) {
        const bool f32_holds_it = from == DType::f32 || size_of(from) <= 2;
        return fmt::format("to_{}({})", name_of(to),
                           f32_holds_it ? x : fmt::format("round_to_odd({})", x));
    }
    if (to == DType::boolean) return x + " != 0";
    // GCC 12 has no vector form of a `bool` that becomes an `f64`, even by way of `f32`.
    if (from == DType::boolean && is_float(to)) return fmt::format("{}(i32({}))", name_of(to), x);
    if (!is_float(from) || is_float(to))
        return to == from ? x : fmt::format("{}({})", name_of(to), x);
    headers.insert("arithmetic.cuh");
    return fmt::format("saturate<{}>({})", name_of(to), x);
}

std::string_view intrinsic(Op op, MathMode math, DType type) {
    const bool single = type == DType::f32;
    if (math == MathMode::exact) {
        if (op == Op::add) return single ? "__fadd_rn" : "__dadd_rn";
        if (op == Op::subtract) return single ? "__fsub_rn" : "__dsub_rn";
        if (op == Op::multiply) return single ? "__fmul_rn" : "__dmul_rn";
    }
    if (math != MathMode::fast || !single) return {};
    switch (op) {
        case Op::divide: return "__fdividef";
        case Op::exp: return "__expf";
        case Op::exp2: return "fast_exp2";
        case Op::log: return "__logf";
        case Op::sin: return "__sinf";
        case Op::cos: return "__cosf";
        case Op::pow: return "__powf";
        case Op::sqrt: return "fast_sqrt";
        case Op::tanh: return "fast_tanh";
        default: return {};
    }
}

std::string function_name(Op op, DType type, Headers& headers) {
    const std::string_view name = info(op).name;
    if (op >= Op::philox_low && op <= Op::normal_sin) {
        headers.insert("random.cuh");
        return std::string(name);
    }
    const bool is_ours = op == Op::minimum || op == Op::maximum || op == Op::sign ||
                         op == Op::floor_divide || op == Op::modulo;
    if (is_float(type) && !is_ours) {
        headers.insert("math.cuh");
        if (type == DType::f64 && (op >= Op::exp || op == Op::pow))
            headers.insert("accurate_f64.cuh");
        return fmt::format("{}{}",
                           op == Op::abs     ? "fabs"
                           : op == Op::round ? "rint"
                                             : name,
                           type == DType::f32 ? "f" : "");
    }
    headers.insert("arithmetic.cuh");
    if (op == Op::floor_divide || op == Op::modulo)
        return fmt::format("{}{}", is_float(type) ? "float_" : "", name);
    return std::string(op == Op::abs ? "magnitude" : op == Op::pow ? "power" : name);
}

std::string plain_operation(const Operation& value, const Names& operands, Headers& headers) {
    const DType from = value.from;
    const std::string& a = operands.front();
    const std::string& b = operands.back();
    const std::string_view type = name_of(value.dtype);
    // Signed arithmetic goes through unsigned, where it wraps.
    const std::string_view bits = size_of(value.dtype) == 8 ? "u64" : "u32";
    switch (value.op) {
        case Op::cast: return cast(value.dtype, from, a, headers);
        case Op::bitcast: return fmt::format("bit_cast<{}>({})", type, a);
        case Op::select: return fmt::format("{} ? {} : {}", a, operands[1], b);
        case Op::negate:
            return is_float(from) ? "-" + a : fmt::format("{}(0 - {}({}))", type, bits, a);
        case Op::bit_not: return from == DType::boolean ? "!" + a : fmt::format("{}(~{})", type, a);
        case Op::isnan: return fmt::format("{0} != {0}", a);
        case Op::isinf:
        case Op::isfinite:
            return fmt::format("{}({}) {} {}", function_name(Op::abs, from, headers), a,
                               value.op == Op::isinf ? "==" : "<", literal(Scalar::highest(from)));
        case Op::quotient: return fmt::format("{0}({1}({2}) / {1}({3}))", type, bits, a, b);
        case Op::exchange:
            headers.insert("exchange.cuh");
            return fmt::format("exchange({}, {})", a, b);
        case Op::scaled_product:
            return fmt::format("i32(u64(u32({})) * u32({}) >> {})", a, operands[1], b);
        default: break;
    }
    if (const std::string_view special =
            is_float(from) ? intrinsic(value.op, value.math, from) : "";
        !special.empty()) {
        headers.insert("math.cuh");
        return fmt::format("{}({})", special, comma_separated(operands));
    }
    const std::string_view sign = infix(value.op);
    if (sign.empty())
        return fmt::format("{}({})", function_name(value.op, from, headers),
                           comma_separated(operands));
    if (is_integer(value.dtype) && info(value.op).rule == TypeRule::arithmetic) {
        return fmt::format("{0}({1}({2}) {3} {1}({4}))", type, bits, a, sign, b);
    }
    return fmt::format("{} {} {}", a, sign, b);
}

/// Whether an optimiser can make a negation of it, as of `x * -1` and `~x + 1`.
bool may_negate(Op op) {
    return op == Op::negate || op == Op::subtract || op == Op::multiply || op == Op::bit_not ||
           op == Op::bit_xor;
}

}  // namespace

std::string literal(Scalar value) {
    const DType type = value.dtype;
    if (type == DType::boolean) return value.bits != 0 ? "true" : "false";
    if (is_half(type)) return fmt::format("{}{{{:#x}}}", name_of(type), value.bits);
    if (is_float(type)) {
        const double number = value.as_float();
        if (!std::isfinite(number)) {
            return fmt::format("bit_cast<{}>({:#x}{})", name_of(type), value.bits,
                               type == DType::f32 ? "u" : "ull");
        }
        std::string digits = type == DType::f32 ? fmt::format("{}", static_cast<float>(number))
                                                : fmt::format("{}", number);
        if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
        if (type == DType::f32) digits += 'f';
        return std::signbit(number) ? "(" + digits + ")" : digits;
    }
    if (type == DType::i32 && value.as_int() >= 0) return std::to_string(value.as_int());
    if (is_unsigned(type) || value.as_int() == INT64_MIN)
        return fmt::format("{}({}u)", name_of(type), value.bits);
    return fmt::format("{}({})", name_of(type), value.as_int());
}

std::string operation(const Operation& value, const Names& operands, Headers& headers) {
    std::string text = plain_operation(value, operands, headers);
    if (!is_integer(value.dtype) || !may_negate(value.op)) return text;
    headers.insert("shield.cuh");
    return fmt::format("shielded<{}>({})", name_of(value.dtype), text);
}

std::string comma_separated(const Names& items) {
    return fmt::format("{}", fmt::join(items, ", "));
}

}  // namespace gk::codegen
