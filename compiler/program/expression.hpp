// The expressions of a routine, and their types. An expression is evaluated wherever a statement
// uses it, each time; a `Let` is what computes one just once.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/op.hpp"

namespace gk::program {

// Places in a Routine's tables.
enum class Expression : std::uint32_t {};
enum class ArrayId : std::uint32_t {};
enum class StateId : std::uint32_t {};

using Expressions = std::vector<Expression>;

/// A scalar, an aligned run of several, or the state of some folds.
struct Type {
    ir::DType element = ir::DType::boolean;
    int lanes = 1;
    std::optional<StateId> state;

    static Type of(StateId state) { return {.state = state}; }
    bool operator==(const Type&) const = default;
};

struct Literal {
    ir::Scalar value;
};

/// A parameter, or a name that a statement defines for the rest of its block.
struct Local {
    enum class Role : std::uint8_t {
        constant,
        variable,  ///< it may be assigned
        agreed,    ///< a variable that is always the same in all the threads of a block
        merger,    ///< a function of two states, which gives a third of the same type
    };

    std::string name;
    Role role = Role::constant;

    [[nodiscard]] bool is_variable() const {
        return role == Role::variable || role == Role::agreed;
    }
};

/// A `u32` on a GPU. On the CPU a block is a task, its number is an `i64`, and there is no thread.
enum class Coordinate : std::uint8_t { block, thread };

/// An operation with the language's meaning, in which integers wrap.
struct Apply {
    ir::Op op = ir::Op::cast;
    Expressions operands;
    ir::MathMode math = ir::MathMode::standard;
};

/// Arithmetic on counts, which never overflows or divides by zero, and so is free for the C++
/// compiler to rearrange.
struct Count {
    enum class Op : char { add = '+', subtract = '-', multiply = '*', divide = '/', modulo = '%' };

    Op op = Op::add;
    Expression left{}, right{};
};

inline char sign_of(Count::Op op) { return static_cast<char>(op); }

/// An offset: the shift plus the products. The whole fits its type, though a part of it may not.
struct Sum {
    struct Product {
        Expression term{}, factor{};
    };

    std::vector<Product> products;
    Expression shift{};
};

/// `second` is evaluated only if `first` is true.
struct Both {
    Expression first{}, second{};
};

/// An element, or with a type of several lanes the aligned run that starts there.
struct Load {
    ArrayId array{};
    Expression offset{};
    /// The L2 cache is to fetch the 256 bytes around it, for other warps.
    bool fetches_widely = false;
    /// Of a run: the launch will not touch it again, so the L2 cache is to give it up first.
    bool is_last_use = false;
};

struct Lane {
    Expression run{};
    int index = 0;
};

/// The index as a place among `size`. A bad one gives 0, and reports that fault site if it is
/// needed.
struct Position {
    Expression index{}, size{}, is_needed{};
    bool counts_from_end = false;  ///< if it is negative
    std::uint32_t site = 0;
};

struct MakeState {
    Expressions parts;
};

struct Part {
    Expression state{};
    int index = 0;
};

struct Merge {
    Expression merger{}, earlier{}, later{};
};

/// Whether the host wants the work to end. It counts `work` and looks only now and then. A GPU
/// counts calls instead.
struct MustStop {
    Expression work{};
};

struct TypedExpression {
    Type type;
    std::variant<Literal, Local, Coordinate, Apply, Count, Sum, Both, Load, Lane, Position,
                 MakeState, Part, Merge, MustStop>
        form;
};

}  // namespace gk::program
