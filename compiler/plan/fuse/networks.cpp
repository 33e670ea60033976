#include "compiler/plan/fuse/networks.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "compiler/plan/schedule/cuda/hardware.hpp"
#include "compiler/plan/schedule/sorts/tuning.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// Batcher's odd-even merge sort, for any length.
std::vector<std::pair<std::size_t, std::size_t>> comparisons(std::size_t length) {
    std::vector<std::pair<std::size_t, std::size_t>> pairs;
    for (std::size_t run = 1; run < length; run *= 2) {
        for (std::size_t gap = run; gap > 0; gap /= 2) {
            for (std::size_t first = gap % run; first + gap < length; first += 2 * gap) {
                for (std::size_t i = first; i < first + gap && i + gap < length; ++i) {
                    if (i / (2 * run) == (i + gap) / (2 * run)) pairs.emplace_back(i, i + gap);
                }
            }
        }
    }
    return pairs;
}

/// Floats as integers in the same order: the magnitude's bits, with the sign. All NaNs become one.
class FloatCodes {
public:
    FloatCodes(KernelBuilder& builder, DType type)
        : b_(builder),
          type_(type),
          working_(working_type(type)),
          code_(working_ == DType::f64 ? DType::i64 : DType::i32),
          highest_(b_.constant(Scalar::highest(code_))),
          lowest_(b_.constant(Scalar::lowest(code_))) {}

    ValueId encoded(ValueId key) {
        const ValueId x = b_.cast(key, working_);
        return b_.select(b_.apply(Op::isnan, {x}), highest_,
                         reflected(b_.apply(Op::bitcast, code_, {x})));
    }

    ValueId decoded(ValueId code) {
        return b_.cast(b_.apply(Op::bitcast, working_, {reflected(code)}), type_);
    }

private:
    ValueId reflected(ValueId bits) {
        return b_.select(b_.apply(Op::less, {bits, b_.number(0, code_)}),
                         b_.apply(Op::subtract, {lowest_, bits}), bits);
    }

    KernelBuilder& b_;
    DType type_, working_, code_;
    ValueId highest_, lowest_;
};

Values sorted_codes(KernelBuilder& b, Values codes, bool is_descending) {
    for (const auto& [first, second] : comparisons(codes.size())) {
        const Values both{codes[first], codes[second]};
        codes[first] = b.apply(is_descending ? Op::maximum : Op::minimum, both);
        codes[second] = b.apply(is_descending ? Op::minimum : Op::maximum, both);
    }
    return codes;
}

/// One comparison of `f64` takes the place of four of their codes' halves, and runs beside the
/// choices. Each NaN goes through as an infinity, and is put back by their count.
Values sorted_as_f64(KernelBuilder& b, Values keys, bool is_descending) {
    const auto number = [&](double x) { return b.constant(Scalar::of_float(x, DType::f64)); };
    ValueId nans = b.number(0, DType::i32);
    for (ValueId& key : keys) {
        const ValueId is_nan = b.apply(Op::isnan, {key});
        nans = b.apply(Op::add, {nans, b.cast(is_nan, DType::i32)});
        key = b.select(is_nan, number(std::numeric_limits<double>::infinity()), key);
    }
    for (const auto& [first, second] : comparisons(keys.size())) {
        const Values both{keys[first], keys[second]};
        const ValueId swaps = b.apply(Op::greater, both);
        keys[first] = b.select(swaps, both[1], both[0]);
        keys[second] = b.select(swaps, both[0], both[1]);
    }
    for (std::int64_t i = 0; i < std::ssize(keys); ++i) {
        const ValueId later = b.constant(Scalar::of_int(std::ssize(keys) - 1 - i, DType::i32));
        // A zero loses its sign, as it does in a code.
        keys[i] = b.select(b.apply(Op::greater, {nans, later}),
                           number(std::numeric_limits<double>::quiet_NaN()),
                           b.select(b.apply(Op::equal, {keys[i], number(0)}), number(0), keys[i]));
    }
    if (is_descending) std::ranges::reverse(keys);
    return keys;
}

/// Each code takes its position along, which settles ties, and its key.
Values sorted_stably(KernelBuilder& b, const SortParts& sort, Values codes, Values keys) {
    Values positions;
    for (std::int64_t i = 0; i < std::ssize(codes); ++i)
        positions.push_back(b.constant(Scalar::of_int(i, DType::i32)));
    for (const auto& [first, second] : comparisons(codes.size())) {
        const Values both{codes[first], codes[second]};
        const ValueId loses_tie =
            b.apply(Op::bit_and, {b.apply(Op::equal, both),
                                  b.apply(Op::greater, {positions[first], positions[second]})});
        const ValueId swaps = b.apply(
            Op::bit_or, {b.apply(sort.is_descending ? Op::less : Op::greater, both), loses_tie});
        for (Values* list : {&codes, &positions, &keys}) {
            const ValueId earlier = (*list)[first];
            (*list)[first] = b.select(swaps, (*list)[second], earlier);
            (*list)[second] = b.select(swaps, earlier, (*list)[second]);
        }
    }
    for (ValueId& position : positions) position = b.cast(position, DType::i64);
    return sort.gives_positions ? positions : keys;
}

}  // namespace

bool fits_network(const Node& sort, const Shapes& shapes) {
    const SortParts parts(sort);
    const std::optional<std::int64_t> length = shapes[parts.keys].back().constant();
    return length &&
           *length <= (parts.ranks && !parts.gives_positions ? sorts::Networks::selecting_length
                                                             : sorts::Networks::length);
}

Values through_network(KernelBuilder& builder, const SortParts& sort, const Values& row,
                       const DeviceLimits& limits) {
    const DType type = builder.dtype(row[0]);
    if (!is_float(type)) {
        return sort.gives_positions ? sorted_stably(builder, sort, row, row)
                                    : sorted_codes(builder, row, sort.is_descending);
    }
    const bool is_stable = sort.gives_positions || !sort.ranks;
    if (!is_stable && type == DType::f64 && limits.kind == DeviceLimits::Kind::cuda &&
        cuda::has_fast_f64(limits.architecture))
        return sorted_as_f64(builder, row, sort.is_descending);
    FloatCodes floats(builder, type);
    Values codes;
    for (const ValueId key : row) codes.push_back(floats.encoded(key));
    if (is_stable) return sorted_stably(builder, sort, codes, row);
    codes = sorted_codes(builder, codes, sort.is_descending);
    for (ValueId& code : codes) code = floats.decoded(code);
    return codes;
}

}  // namespace gk::plan
