// Spells a routine's types and expressions, and notes the headers that they need.
#pragma once

#include <span>
#include <string>

#include "compiler/codegen/spelling.hpp"
#include "compiler/program/routine.hpp"

namespace gk::codegen {

class ExpressionPrinter {
public:
    explicit ExpressionPrinter(const program::Routine& routine) : routine_(routine) {}

    Headers headers{"base.cuh"};

    std::string type(program::Type type);
    std::string text(program::Expression id);
    /// The same in brackets, unless it binds as tightly as a name.
    std::string operand(program::Expression id);
    /// "a, b, c"
    std::string list(std::span<const program::Expression> all);
    /// The address of an element.
    std::string place(program::ArrayId array, program::Expression offset);
    /// The record and the tag for a fault at that site, as two arguments.
    std::string fault(std::uint32_t site);

private:
    static std::string spell(const program::Literal& e, program::Type type);
    static std::string spell(const program::Local& e, program::Type type);
    [[nodiscard]] std::string spell(program::Coordinate e, program::Type type) const;
    std::string spell(const program::Apply& e, program::Type type);
    std::string spell(const program::Count& e, program::Type type);
    std::string spell(const program::Sum& e, program::Type type);
    std::string spell(const program::Both& e, program::Type type);
    std::string spell(const program::Load& e, program::Type type);
    std::string spell(const program::Lane& e, program::Type type);
    std::string spell(const program::Position& e, program::Type type);
    std::string spell(const program::MakeState& e, program::Type type);
    std::string spell(const program::Part& e, program::Type type);
    std::string spell(const program::Merge& e, program::Type type);
    std::string spell(const program::MustStop& e, program::Type type);

    const program::Routine& routine_;
};

}  // namespace gk::codegen
