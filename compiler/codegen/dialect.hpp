// All that differs between CUDA C++ and C++ for the CPU, for the statements that both have.
#pragma once

#include <string>
#include <string_view>

#include "compiler/program/routine.hpp"

namespace gk::codegen {

struct Dialect {
    /// Of the entry point, which names its parameters' struct `args`.
    std::string (*signature)(const program::Routine&);
    std::string_view opening;  ///< its first statement, from overlap.cuh, if it has one
    std::string_view block;    ///< its number
    std::string_view unroll;   ///< the pragma, without its count
    /// What a routine declares first if it uses MustStop, and that expression.
    std::string_view stop_counter;
    std::string (*must_stop)(const program::Routine&, const std::string& work);
};

const Dialect& dialect_of(program::Machine machine);

}  // namespace gk::codegen
