#include "dsl/ast.hpp"

namespace gk::dsl {

std::string_view spelling(UnaryOp op) {
    switch (op) {
        case UnaryOp::negate: return "-";
        case UnaryOp::plus: return "+";
        case UnaryOp::invert: return "~";
        case UnaryOp::logical_not: return "not";
    }
    return {};
}

std::string_view spelling(BinaryOp op) {
    switch (op) {
        case BinaryOp::logical_or: return "or";
        case BinaryOp::logical_and: return "and";
        case BinaryOp::equal: return "==";
        case BinaryOp::not_equal: return "!=";
        case BinaryOp::less: return "<";
        case BinaryOp::less_equal: return "<=";
        case BinaryOp::greater: return ">";
        case BinaryOp::greater_equal: return ">=";
        case BinaryOp::bit_or: return "|";
        case BinaryOp::bit_xor: return "^";
        case BinaryOp::bit_and: return "&";
        case BinaryOp::shift_left: return "<<";
        case BinaryOp::shift_right: return ">>";
        case BinaryOp::add: return "+";
        case BinaryOp::subtract: return "-";
        case BinaryOp::multiply: return "*";
        case BinaryOp::divide: return "/";
        case BinaryOp::floor_divide: return "//";
        case BinaryOp::modulo: return "%";
        case BinaryOp::matmul: return "@";
        case BinaryOp::power: return "**";
    }
    return {};
}

const Expr* base_of(const Expr& expression) {
    if (const auto* index = std::get_if<Index>(&expression.node)) return index->base.get();
    if (const auto* member = std::get_if<Member>(&expression.node)) return member->base.get();
    return nullptr;
}

}  // namespace gk::dsl
