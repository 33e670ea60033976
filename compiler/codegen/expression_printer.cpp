#include "compiler/codegen/expression_printer.hpp"

#include <fmt/core.h>

#include <array>
#include <variant>

#include "compiler/codegen/dialect.hpp"

namespace gk::codegen {

using namespace program;
using ir::DType;

namespace {

void note_type(DType type, Headers& headers) {
    if (is_half(type))
        headers.insert(is_eight_bit_float(type) ? "eight_bit_float.cuh" : "half.cuh");
}

}  // namespace

std::string ExpressionPrinter::type(Type type) {
    if (type.state) return fmt::format("State{}", static_cast<int>(*type.state));
    note_type(type.element, headers);
    if (type.lanes == 1) return std::string(name_of(type.element));
    headers.insert("vector.cuh");
    return fmt::format("Run<{}>", type.lanes * size_of(type.element));
}

std::string ExpressionPrinter::text(Expression id) {
    const TypedExpression& expression = routine_[id];
    note_type(expression.type.element, headers);
    return std::visit([&](const auto& form) { return spell(form, expression.type); },
                      expression.form);
}

std::string ExpressionPrinter::operand(Expression id) {
    const auto& [type, form] = routine_[id];
    const bool is_loose = std::holds_alternative<Apply>(form) ||
                          std::holds_alternative<Count>(form) ||
                          std::holds_alternative<Sum>(form) || std::holds_alternative<Both>(form) ||
                          (std::holds_alternative<Load>(form) && type == Type{DType::boolean});
    return is_loose ? "(" + text(id) + ")" : text(id);
}

std::string ExpressionPrinter::list(std::span<const Expression> all) {
    Names texts;
    for (const Expression each : all) texts.push_back(text(each));
    return comma_separated(texts);
}

std::string ExpressionPrinter::place(ArrayId array, Expression offset) {
    return fmt::format("{} + {}", routine_[array].name, operand(offset));
}

std::string ExpressionPrinter::fault(std::uint32_t site) {
    headers.insert("fault.cuh");
    const auto& [record, tag] = routine_.faults.value();
    return fmt::format("{}, {} + {}", routine_[record].name, text(tag), site);
}

std::string ExpressionPrinter::spell(const Literal& e, Type /*type*/) { return literal(e.value); }

std::string ExpressionPrinter::spell(const Local& e, Type /*type*/) { return e.name; }

std::string ExpressionPrinter::spell(Coordinate e, Type /*type*/) const {
    return std::string(e == Coordinate::block ? dialect_of(routine_.machine).block : "threadIdx.x");
}

std::string ExpressionPrinter::spell(const Apply& e, Type type) {
    const auto& [from, last] = routine_[e.operands.back()];
    if (const auto* lane = std::get_if<Lane>(&last); lane != nullptr && e.op == ir::Op::cast &&
                                                     from.element == DType::bf16 &&
                                                     type.element == DType::f32) {
        headers.insert("half_pairs.cuh");
        return fmt::format("widen_bf16_lane({}, {})", text(lane->run), lane->index);
    }
    Names operands;
    for (const Expression each : e.operands) operands.push_back(operand(each));
    return operation({e.op, e.math, from.element, type.element}, operands, headers);
}

std::string ExpressionPrinter::spell(const Count& e, Type /*type*/) {
    return fmt::format("{} {} {}", operand(e.left), sign_of(e.op), operand(e.right));
}

/// Partial sums may leave 32 bits where quotients cancel, so they are unsigned. The shift comes
/// last and signed, where a load can take it in as its immediate offset.
std::string ExpressionPrinter::spell(const Sum& e, Type type) {
    const bool may_wrap = type.element == DType::i32 && e.products.size() > 1;
    std::string sum;
    for (const auto& [term, factor] : e.products) {
        if (!sum.empty()) sum += " + ";
        sum += may_wrap ? "u32(" + text(term) + ")" : operand(term);
        if (!routine_.is(factor, 1)) sum += " * " + operand(factor);
    }
    if (may_wrap) sum = "i32(" + sum + ")";
    return routine_.is(e.shift, 0) ? sum : sum + " + " + operand(e.shift);
}

std::string ExpressionPrinter::spell(const Both& e, Type /*type*/) {
    return fmt::format("{} && {}", operand(e.first), operand(e.second));
}

std::string ExpressionPrinter::spell(const Load& e, Type type) {
    const Array& array = routine_[e.array];
    const auto read = [&](const std::string& address) {
        if (e.is_last_use) {
            headers.insert("last_use.cuh");
            return fmt::format("load_last({})", address);
        }
        if (!e.fetches_widely) return fmt::format("*({})", address);
        headers.insert("wide_fetch.cuh");
        return fmt::format("fetch_widely({})", address);
    };
    if (type.lanes > 1)
        return read(fmt::format("reinterpret_cast<const {}*>({})", this->type(type),
                                place(e.array, e.offset)));
    const bool is_hosts = array.kind == Array::Kind::parameter || array.kind == Array::Kind::window;
    if (type == Type{DType::boolean} && is_hosts) {
        // A host's true may be any byte but 0.
        const std::string bytes = fmt::format("reinterpret_cast<const u8*>({})", array.name);
        return read(bytes + " + " + operand(e.offset)) + " != 0";
    }
    return e.fetches_widely ? read(place(e.array, e.offset))
                            : fmt::format("{}[{}]", array.name, text(e.offset));
}

std::string ExpressionPrinter::spell(const Lane& e, Type type) {
    return fmt::format("lane<{}>({}, {})", this->type(type), text(e.run), e.index);
}

std::string ExpressionPrinter::spell(const Position& e, Type type) {
    return fmt::format("{}(position<{}>({}, {}))", this->type(type), e.counts_from_end,
                       list(std::array{e.index, e.size, e.is_needed}), fault(e.site));
}

std::string ExpressionPrinter::spell(const MakeState& e, Type type) {
    return fmt::format("{}{{{}}}", this->type(type), list(e.parts));
}

std::string ExpressionPrinter::spell(const Part& e, Type /*type*/) {
    return fmt::format("{}.part{}", operand(e.state), e.index);
}

std::string ExpressionPrinter::spell(const Merge& e, Type /*type*/) {
    return fmt::format("{}({})", text(e.merger), list(std::array{e.earlier, e.later}));
}

std::string ExpressionPrinter::spell(const MustStop& e, Type /*type*/) {
    headers.insert("stop.cuh");
    return dialect_of(routine_.machine).must_stop(routine_, text(e.work));
}

}  // namespace gk::codegen
