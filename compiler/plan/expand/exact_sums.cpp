#include "compiler/plan/expand/exact_sums.hpp"

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

namespace gk::plan {
namespace {

using namespace ir;

constexpr int band_bits = 3;
constexpr int band_width = 1 << band_bits;
/// After the others come the bands that count inf, -inf and NaN.
constexpr int special_bands = 3;

struct Format {
    explicit Format(DType type)
        : bits(type == DType::f32 ? DType::i32 : DType::i64),
          fraction_bits(type == DType::f32 ? 23 : 52),
          top_exponent(type == DType::f32 ? 255 : 2047) {}

    /// A significand is added in so many pieces, of so many bits.
    [[nodiscard]] int pieces() const { return bits == DType::i32 ? 1 : 2; }
    [[nodiscard]] int piece_bits() const { return fraction_bits / pieces() + 1; }
    /// Two to this power is how many rows cannot overflow a total, with each piece shifted within
    /// its band. Each such batch has a table of its own.
    [[nodiscard]] int batch_bits() const {
        return std::numeric_limits<std::int64_t>::digits - piece_bits() - (band_width - 1);
    }
    [[nodiscard]] int finite_bands() const {
        return (top_exponent + (pieces() - 1) * piece_bits()) / band_width + 1;
    }
    /// Of the least subnormal number.
    [[nodiscard]] int least_power() const { return 1 - top_exponent / 2 - fraction_bits; }

    DType bits;
    int fraction_bits;
    int top_exponent;  ///< the field of inf and NaN
};

/// What a 1 in each band stands for.
NodeId weights_of(GraphBuilder& g, const Format& format) {
    using Limits = std::numeric_limits<double>;
    std::vector<Scalar> weights;
    for (int band = 0; band < format.finite_bands(); ++band)
        weights.push_back(
            Scalar::of_float(std::ldexp(1, format.least_power() + band * band_width)));
    for (const double special : {Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()})
        weights.push_back(Scalar::of_float(special));
    return g.table(std::array{std::int64_t{std::ssize(weights)}}, weights, DType::f64);
}

struct Addend {
    NodeId band, amount;  ///< i64
};

/// Of piece number `piece` of each element.
Addend addend_of(GraphBuilder& g, NodeId x, NodeId piece) {
    const Format format(g.dtype(x));
    const auto number = [&](std::int64_t value) {
        return g.constant(Scalar::of_int(value, format.bits));
    };
    const auto with = [&](Op op, NodeId a, std::int64_t b) { return g.apply(op, {a, number(b)}); };
    const std::int64_t leading_one = std::int64_t{1} << format.fraction_bits;
    const NodeId bits = g.apply(Op::bitcast, format.bits, {x});
    const NodeId is_negative = with(Op::less, bits, 0);
    const NodeId field =
        with(Op::bit_and, with(Op::shift_right, bits, format.fraction_bits), format.top_exponent);
    const NodeId fraction = with(Op::bit_and, bits, leading_one - 1);
    const NodeId significand =
        g.select(with(Op::equal, field, 0), fraction, with(Op::bit_or, fraction, leading_one));

    const NodeId skipped = with(Op::multiply, g.cast(piece, format.bits), format.piece_bits());
    const NodeId own = with(Op::bit_and, g.apply(Op::shift_right, {significand, skipped}),
                            (1 << format.piece_bits()) - 1);
    const NodeId power =
        g.apply(Op::add, {with(Op::subtract, with(Op::maximum, field, 1), 1), skipped});
    const NodeId shifted = g.apply(Op::shift_left, {own, with(Op::bit_and, power, band_width - 1)});

    const NodeId is_special = with(Op::equal, field, format.top_exponent);
    const NodeId kind =
        g.select(with(Op::equal, fraction, 0), g.cast(is_negative, format.bits), number(2));
    const NodeId band = g.select(is_special, with(Op::add, kind, format.finite_bands()),
                                 with(Op::shift_right, power, band_bits));
    const NodeId amount = g.select(is_special, number(1),
                                   g.select(is_negative, g.apply(Op::negate, {shifted}), shifted));
    return {g.cast(band, DType::i64), g.cast(amount, DType::i64)};
}

}  // namespace

int bands_of(DType type) { return Format(type).finite_bands() + special_bands; }

NodeId exact_sums(GraphBuilder& g, NodeId terms, NodeId keys, NodeId guard, NodeId bins) {
    const DType type = g.dtype(terms);
    const Format format(type);
    const NodeId zero = g.integer(0);
    const NodeId columns = g.dim(terms, 1);
    const auto [band, amount] =
        addend_of(g, g.expand(terms, 1, 2), g.iota(g.integer(format.pieces())));

    const NodeId rows = g.dim(terms, 0);
    const auto batch_of = [&](NodeId row) {
        return g.apply(Op::shift_right, {row, g.integer(format.batch_bits())});
    };
    const NodeId batches = g.apply(Op::add, {batch_of(rows), g.integer(1)});

    // Each band's bins lie together, so that the few bands in use stay in the caches.
    const NodeId empty = g.broadcast(zero, {batches, g.integer(bands_of(type)), bins, columns});
    const NodeId counts = g.both(g.along(guard, 0, 3), g.apply(Op::not_equal, {amount, zero}));
    const Nodes places{g.along(batch_of(g.iota(rows)), 0, 3), band, g.along(keys, 0, 3),
                       g.along(g.iota(columns), 1, 3)};
    const NodeId totals = g.scatter(empty, Combiner::sum, amount, counts, places);
    const NodeId worth =
        g.apply(Op::multiply, {g.cast(totals, DType::f64), g.along(weights_of(g, format), 0, 3)});
    const NodeId is_unused = g.apply(Op::equal, {totals, zero});
    return g.reduce(g.select(is_unused, g.number(0, DType::f64), worth), Combiner::sum, {0, 1});
}

}  // namespace gk::plan
