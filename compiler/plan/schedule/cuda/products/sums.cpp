#include "compiler/plan/schedule/cuda/products/sums.hpp"

#include <algorithm>

namespace gk::plan::cuda {

using namespace ir;
using program::MultiplyTiles;
using program::Store;

std::optional<int> settling_run(DType element, Size terms, const Tuning& tuning) {
    const Tuning::Products::Accuracy& accuracy = tuning.products.accuracy;
    if (element == DType::f64 ||
        holds(terms <= (is_half(element) ? accuracy.half_run : accuracy.short_run)))
        return std::nullopt;
    if (is_half(element)) return accuracy.half_run;
    return holds(terms < accuracy.long_sum) ? accuracy.short_run : accuracy.long_run;
}

Sums::Sums(MatrixGrid& grid, DType element, MatrixUnit unit, int columns, std::optional<int> run)
    : unit_(unit),
      result_type_(is_half(element) ? DType::f32 : element),
      type_(!is_half(element) && unit == MatrixUnit::warp ? DType::f64 : result_type_),
      slabs_(grid.tiling.slabs),
      columns_(columns),
      run_(type_ == DType::f64 ? std::nullopt : run) {
    for (int i = 0; i < slabs_ * columns / 2; ++i) values_.push_back(grid.given(result_type_));
}

std::vector<ArrayId> Sums::arrays() const {
    return totals_ ? std::vector{sums_, *totals_} : std::vector{sums_};
}

void Sums::declare(MatrixWriter& writer) {
    BlockWriter& block = writer.block;
    const int count = static_cast<int>(values_.size());
    sums_ = block.declare("sums", {type_}, count);
    if (run_) totals_ = block.declare("totals", {type_}, count);
    block.repeat("i", writer.number(count), {.unroll = count}, [&](Expression i) {
        for (const ArrayId array : arrays())
            block.add(Store{array, i, {block.literal(Scalar::of_float(0, type_))}});
    });
}

void Sums::settle(MatrixWriter& writer) const {
    BlockWriter& block = writer.block;
    const int count = static_cast<int>(values_.size());
    block.repeat("i", writer.number(count), {.unroll = count}, [&](Expression i) {
        const Expression sum = block.load(sums_, i);
        const Expression before = block.load(*totals_, i);
        const Expression total = block.let("total", block.apply(Op::add, {before, sum}));
        const Expression rest = block.let(
            "rest", block.apply(Op::subtract, {sum, block.apply(Op::subtract, {total, before})}));
        // What an infinite total leaves is NaN.
        const Expression is_finite =
            block.make({DType::boolean}, program::Apply{Op::isfinite, {rest}});
        const Expression zero = block.literal(Scalar::of_float(0, type_));
        block.add(Store{*totals_, i, {total}});
        block.add(Store{
            sums_, i, {block.make({type_}, program::Apply{Op::select, {is_finite, rest, zero}})}});
    });
}

void Sums::multiply(MatrixWriter& writer, MultiplyTiles product, int lag) const {
    BlockWriter& block = writer.block;
    const int depth = product.right_layout.depth;
    product.unit = unit_;
    product.sums = sums_;
    product.slabs = slabs_;
    product.terms = std::min(depth, run_.value_or(depth));
    const auto add_run = [&](Expression first) {
        product.first = first;
        block.add(product);
        if (unit_ == MatrixUnit::group) block.add(program::AwaitProducts{sums_, run_ ? 0 : lag});
        if (run_) settle(writer);
    };
    if (product.terms == depth) {
        add_run(writer.number(0));
        return;
    }
    block.repeat("k",
                 {.first = writer.number(0),
                  .end = writer.number(depth),
                  .step = product.terms,
                  .advice = {.unroll = 1}},
                 add_run);
}

void Sums::add(MatrixWriter& writer, const FilledTile& left, const FilledTile& right, int lag) {
    multiply(writer,
             {.left = left.array,
              .right = right.array,
              .left_layout = left.layout,
              .right_layout = right.layout},
             lag);
}

void Sums::add(MatrixWriter& writer, ArrayId left, const FilledTile& right) {
    multiply(writer, {.left = left, .right = right.array, .right_layout = right.layout}, 0);
}

void Sums::start(MatrixWriter& writer, const FilledTile& left, const FilledTile& right) {
    if (unit_ != MatrixUnit::group || run_) {
        declare(writer);
        add(writer, left, right);
        return;
    }
    sums_ = writer.block.declare("sums", {type_}, std::ssize(values_));
    multiply(writer,
             {.left = left.array,
              .right = right.array,
              .left_layout = left.layout,
              .right_layout = right.layout,
              .starts = true},
             0);
}

void Sums::scale(MatrixWriter& writer, const Expressions& factors) const {
    BlockWriter& block = writer.block;
    for (const ArrayId array : arrays()) {
        for (int row = 0; row < 2 * slabs_; ++row) {
            for (int column = 0; column < columns_ / program::quad; ++column) {
                const Expression i = writer.number(program::SumPlace{row, column}.index(columns_));
                block.add(Store{
                    array, i, {block.apply(Op::multiply, {block.load(array, i), factors[row]})}});
            }
        }
    }
}

void Sums::bind(MatrixWriter& writer) const {
    BlockWriter& block = writer.block;
    if (unit_ == MatrixUnit::group) block.add(program::AwaitProducts{sums_, 0});
    for (std::int64_t i = 0; i < std::ssize(values_); ++i) {
        const Expression sum = block.load(sums_, writer.number(i));
        writer.bind(values_[i],
                    totals_ ? block.apply(Op::add, {block.load(*totals_, writer.number(i)), sum})
                            : block.cast(sum, result_type_));
    }
}

}  // namespace gk::plan::cuda
