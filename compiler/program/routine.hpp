// The statement form. A routine is what each thread of a launch does, in order.
//
// A kernel says what is computed, and a strategy turns it into a routine, which says where and
// when. The printer adds nothing to it but spelling.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/program/shared_memory.hpp"
#include "compiler/program/statement.hpp"

namespace gk::program {

enum class Machine : std::uint8_t { gpu, cpu };

/// The threads of a GPU that execute an instruction together, and can pass words to each other
/// without shared memory.
inline constexpr int warp = 32;

struct Array {
    enum class Kind : std::uint8_t {
        parameter,
        shared,  ///< in the block's shared memory
        // Each of these comes from the statement of its name.
        declared,
        view,
        window,
    };

    std::string name;
    Kind kind = Kind::parameter;
    Type element;
    bool is_writable = true;
    std::int64_t count = 0;  ///< of a shared or a declared one's elements
    int alignment = 0;       ///< of a shared one, where its elements' own is too little
};

/// The scalars that some folds carry together. Each takes whole 32-bit words, which is what threads
/// can pass to each other.
struct State {
    std::vector<ir::DType> parts;
};

struct Routine {
    /// Where faults are reported, and where a GPU looks for a request to stop.
    struct Faults {
        ArrayId record{};
        Expression tag{};  ///< to which a site's number is added
    };

    Machine machine = Machine::gpu;
    int threads = 1;          ///< in a block
    int cluster = 1;          ///< blocks that can write to each other's shared memory
    int resident_blocks = 0;  ///< on each multiprocessor, which limits registers; 0 leaves it open

    /// One for each argument of the launch, in order.
    std::vector<std::variant<Expression, ArrayId>> parameters;
    /// The routine gets their address, and not the parameters themselves.
    bool is_indirect = false;
    std::optional<Faults> faults;

    std::vector<TypedExpression> expressions;  ///< operands precede their users
    std::vector<Array> arrays;
    std::vector<State> states;
    SharedMemory shared_memory;
    Block body;

    const TypedExpression& operator[](Expression id) const {
        return expressions[static_cast<std::size_t>(id)];
    }
    const Array& operator[](ArrayId id) const { return arrays[static_cast<std::size_t>(id)]; }
    const State& operator[](StateId id) const { return states[static_cast<std::size_t>(id)]; }

    [[nodiscard]] const std::string& name(Expression local) const {
        return std::get<Local>((*this)[local].form).name;
    }
    /// Whether the expression is a literal of that whole number.
    [[nodiscard]] bool is(Expression id, std::int64_t number) const {
        const auto* literal = std::get_if<Literal>(&(*this)[id].form);
        return literal != nullptr && literal->value.as_int() == number;
    }
};

}  // namespace gk::program
