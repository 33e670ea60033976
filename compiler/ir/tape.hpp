// Host arithmetic, recorded: the sizes, offsets and scalars of a plan as expressions of its inputs.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "compiler/ir/op.hpp"

namespace gk::ir {

using ExprId = std::uint32_t;

/// What a plan may depend on of one input of its segment.
struct InputFacts {
    std::array<std::int64_t, max_rank> sizes{};
    std::array<std::int64_t, max_rank> strides{};  ///< in elements; may be zero or negative
    std::uint64_t address = 0;  ///< of the element at index 0, 0, ...; only its alignment matters
    std::uint64_t bits = 0;     ///< of a host scalar
    /// Dense, row-major, and about to be dropped by its only owner, so that it may be overwritten.
    bool expiring = false;
};

struct Expr {
    enum class Kind : std::uint8_t { constant, size, stride, address, scalar, expiring, apply };

    Kind kind = Kind::constant;
    Op op = Op::cast;
    DType dtype = DType::i64;
    std::uint8_t arity = 0;
    std::array<ExprId, 3> operands{};  ///< of `apply`; for a fact, the input and the axis
    std::uint64_t bits = 0;            ///< of `constant`

    bool operator==(const Expr&) const = default;
};

struct Tape {
    std::vector<Expr> exprs;     ///< operands precede their users
    std::vector<ExprId> guards;  ///< the `bool` expressions that planning relied on
    std::vector<ExprId> live;    ///< those to compute, ascending: no constant is among them

    /// Keeps what the guards and `wanted` need.
    void prune(std::vector<ExprId> wanted);
    /// Room for the bits of each expression's Scalar, with the constants in place.
    [[nodiscard]] std::vector<std::uint64_t> initial_values() const;

    /// Fills in the live `values`, and tells whether all guards hold. Allocates nothing.
    bool replay(std::span<const InputFacts> inputs, std::span<std::uint64_t> values) const;
    /// Fills in those `values`, in order.
    void compute(std::span<const ExprId> some, std::span<const InputFacts> inputs,
                 std::span<std::uint64_t> values) const;
    [[nodiscard]] std::uint64_t compute(const Expr& expr, std::span<const InputFacts> inputs,
                                        std::span<const std::uint64_t> values) const;
};

}  // namespace gk::ir
