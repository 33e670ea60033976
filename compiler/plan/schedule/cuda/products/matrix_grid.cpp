#include "compiler/plan/schedule/cuda/products/matrix_grid.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

namespace gk::plan::cuda {

using namespace ir;
using program::quad;
using program::rows_a_warp;

namespace {

Shape all_counts(const Work& work, const std::vector<Axis>& batch, const Shape& counts) {
    Shape all = extents_of(work.target.tracer, batch);
    all.insert(all.end(), counts.begin(), counts.end());
    return all;
}

}  // namespace

MatrixUnit unit_for(DType element, const DeviceLimits& limits) {
    if (limits.architecture < first_matrix_architecture) return MatrixUnit::thread;
    if (!is_half(element))
        return has_fast_f64(limits.architecture) ? MatrixUnit::warp : MatrixUnit::thread;
    const bool has_groups = limits.architecture == group_product_architecture &&
                            !limits.is_portable &&
                            limits.threads_per_block >= program::warps_a_group * warp;
    return has_groups ? MatrixUnit::group : MatrixUnit::warp;
}

MatrixWriter::MatrixWriter(BlockWriter& block, const Values& kept) : block(block) {
    for (std::size_t i = 0; i < kept.size(); ++i) numbers_[kept[i]] = block.schedule.own[i];
}

Values MatrixWriter::renumbered(const Values& ids) const {
    Values all;
    for (const ValueId id : ids) all.push_back(renumbered(id));
    return all;
}

MatrixGrid::MatrixGrid(const Work& work, const Tiling& tiling, const std::vector<Axis>& batch,
                       const Shape& counts)
    : work(work),
      tiling(tiling),
      grid_(work, product(work.target.tracer, all_counts(work, batch, counts)),
            tiling.warps * warp),
      builder(grid_.builder),
      thread(grid_.thread) {
    builder.kernel.max_literal = work.tuning.blocks.tile_literal;
    grid_.schedule.resident_blocks = tiling.resident_blocks;
    tile = builder.unflatten(grid_.block, all_counts(work, batch, counts));
    for (std::size_t i = 0; i < batch.size(); ++i) of_batch.axes.emplace(batch[i].id, tile[i]);
    tile.erase(tile.begin(), tile.begin() + std::ssize(batch));
}

ValueId MatrixGrid::keep(ValueId id) { return grid_.schedule.own.emplace_back(id); }

Values MatrixGrid::keep(Values ids) {
    for (const ValueId id : ids) keep(id);
    return ids;
}

ValueId MatrixGrid::given(DType type) {
    return keep(builder.add({ValueKind::given, type, {}, givens_++}));
}

Coordinates MatrixGrid::with(Coordinates coordinates, const Side& side, const Affine& position) {
    if (side.position) coordinates.positions.emplace(*side.position, position);
    const Index index = builder.unflatten(position, extents_of(builder.tracer, side.axes));
    for (std::size_t i = 0; i < index.size(); ++i)
        coordinates.axes.emplace(side.axes[i].id, index[i]);
    return coordinates;
}

Copier MatrixGrid::copier(const Coordinates& coordinates, Copier::Hook hook) {
    Copier copy(builder, work.kernel, std::move(hook));
    for (const auto& [id, coordinate] : coordinates.axes)
        copy.replace(std::array{Axis{id}}, {coordinate});
    for (const auto& [variable, position] : coordinates.positions)
        copy.replace(std::array{variable}, std::array{builder.value(position)});
    return copy;
}

std::vector<Place> MatrixGrid::run(const Stretch& stretch, const Affine& offset, int lanes) {
    const Size size = stretch.side.size;
    const bool is_whole = holds(size % stretch.length == 0);
    // Neighbours that are in range together are moved back together, and so stay neighbours.
    const int together = is_whole ? lanes : dividing_lanes(size, lanes);
    const Size runs = builder.tracer.opaque(size / together);
    std::vector<Place> places;
    for (int first = 0; first < lanes; first += together) {
        Place place{stretch.first + offset + first};
        if (!is_whole) {
            const Affine number = builder.quotient(place.position, builder.tracer.size(together));
            place = {builder.at_most(number, runs - 1) * together, builder.less(number, runs)};
        }
        for (int lane = 0; lane < together; ++lane)
            places.push_back({place.position + lane, place.valid});
    }
    return places;
}

Affine MatrixGrid::own_row(int row) {
    const Affine quads = builder.quotient(thread, builder.tracer.size(quad));
    const Affine warps = builder.quotient(thread, builder.tracer.size(warp));
    return quads + warps * (rows_a_warp - warp / quad) +
           program::SumPlace{.row = row}.row_offset(tiling.warps);
}

Affine MatrixGrid::own_column(int column) {
    return builder.remainder(thread, builder.tracer.size(quad)) * 2 +
           program::SumPlace{.column = column}.column_offset();
}

std::vector<Place> MatrixGrid::own_columns(const Stretch& stretch) {
    std::vector<Place> places;
    for (int column = 0; column < stretch.length / quad; column += 2)
        std::ranges::move(run(stretch, own_column(column), 2), std::back_inserter(places));
    return places;
}

ValueId MatrixGrid::multiplied(Copier& copy, const Factor& factor, DType type,
                               std::optional<ValueId> first) {
    for (const ValueId part : copy(factor.parts))
        first = first ? builder.apply(Op::multiply, {*first, part}) : part;
    return first.value_or(builder.number(1, type));
}

ValueId MatrixGrid::scaled(Copier& copy, const Product& product, ValueId sum) {
    for (const auto& [op, by] : std::views::reverse(product.scalings))
        sum = builder.apply(op, {sum, copy(by)});
    return sum;
}

Launch MatrixGrid::finish(std::string description,
                          const std::function<void(MatrixWriter&)>& write) && {
    const Values kept = grid_.schedule.own;
    const auto write_block = [&](BlockWriter& block) {
        MatrixWriter writer(block, kept);
        write(writer);
    };
    return std::move(grid_).finish(std::move(description), false, write_block).value();
}

}  // namespace gk::plan::cuda
