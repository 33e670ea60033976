// Host scalars as functions of n, the length of the chunk along the axis that is cut.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "compiler/ir/op.hpp"

namespace gk::passes::reach {

/// Sums and products of two i64s fit.
using Exact = __int128;

struct Number {
    enum class Kind : std::uint8_t {
        linear,   ///< `slope * n + base`. Only an i64 has a slope.
        common,   ///< not known, but the same for every chunk and for the whole
        varying,  ///< anything
    };

    Kind kind = Kind::common;
    ir::Scalar base;
    std::int64_t slope = 0;

    static Number of(ir::Scalar value) { return {Kind::linear, value}; }
    static Number of(std::int64_t value) { return of(ir::Scalar::of_int(value)); }
    static Number length(std::int64_t growth = 0) {
        return {Kind::linear, ir::Scalar::of_int(growth), 1};
    }
    static Number varying() { return {Kind::varying}; }

    [[nodiscard]] bool has_slope(std::int64_t wanted) const {
        return kind == Kind::linear && slope == wanted;
    }
    [[nodiscard]] bool is_known() const { return has_slope(0); }
    [[nodiscard]] bool is_common() const { return is_known() || kind == Kind::common; }
    [[nodiscard]] bool is(std::int64_t value) const { return is_known() && offset() == value; }
    [[nodiscard]] std::int64_t offset() const { return base.as_int(); }

    bool operator==(const Number&) const = default;
};

/// What is known of a number that is one or the other.
Number either(const Number& a, const Number& b);

/// Arithmetic that holds for every n from `least` to `most`.
struct Lengths {
    std::int64_t least = 0;
    std::int64_t most = 0;

    [[nodiscard]] Number apply(ir::Op op, ir::DType result, std::span<const Number> operands) const;
    [[nodiscard]] Number apply(ir::Op op, const Number& a, const Number& b) const;

private:
    [[nodiscard]] Number line(Exact slope, Exact offset) const;
    /// Whether a < b, if that is the same for every n.
    [[nodiscard]] std::optional<bool> is_less(const Number& a, const Number& b) const;
    [[nodiscard]] std::optional<bool> compare(ir::Op op, const Number& a, const Number& b) const;
    [[nodiscard]] Number divide(ir::Op op, const Number& a, const Number& b) const;
    [[nodiscard]] Number on_lines(ir::Op op, const Number& a, const Number& b) const;
};

}  // namespace gk::passes::reach
