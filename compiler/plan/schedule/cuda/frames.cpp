#include "compiler/plan/schedule/cuda/frames.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/schedule/edges.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

/// Where the tiles lie in each plane of the two axes.
struct Inside {
    Kernel kernel;  ///< which is right there
    int top = 0;
    /// The first column of a tile's first row. A sheared one starts at the next boundary.
    int left = 0;
    int drift = 0;  ///< how far a row's boundaries lie after those of the row above
    Size tiles_down, tiles_along;
};

bool is_sheared(const RowTiling& tiling) { return tiling.framing == RowTiling::Framing::sheared; }

/// How far that row of a tile starts from its first row: as little as can be, either way.
int shear_of(int row, int drift, int lanes) {
    return (row * drift + lanes / 2) % lanes - lanes / 2;
}

/// The least margins that keep all of a point's reads from the edges.
std::optional<Margins> margins_for(const Work& work, const RowTiling& tiling) {
    const std::vector<Axis>& axes = work.kernel.parallel;
    Margins margins{{tiling.second.value(), 0}, {axes.size() - 1, 0}};
    for (AxisSet edges = axes_with_edges(work.kernel);;) {
        bool has_grown = false;
        for (auto& [place, margin] : margins) {
            if (!has(edges, axes[place])) continue;
            margin = std::max(2 * margin, 1);
            if (margin > work.tuning.frames.widest_margin) return std::nullopt;
            has_grown = true;
        }
        if (!has_grown) return margins;
        const Kernel inner = without_edges(work.kernel, margins, work.target.tracer);
        const AxisSet left = axes_with_edges(inner);
        edges = 0;
        for (const auto& [place, margin] : margins)
            edges |= has(left, inner.parallel[place]) ? AxisSet{1} << axes[place].id : 0;
    }
}

bool stores_rows(const Work& work) {
    return std::ranges::all_of(work.kernel.sinks, [&](const Sink& sink) {
        return sink.kind == Sink::Kind::store &&
               step_along(work.kernel, sink.offset, work.kernel.parallel.back(), work.target.tracer)
                   .is(1);
    });
}

std::optional<Inside> inside_for(const Work& work, const RowTiling& tiling) {
    const std::optional<Margins> margins =
        stores_rows(work) ? margins_for(work, tiling) : std::nullopt;
    if (!margins) return std::nullopt;
    const Axis& down = work.kernel.parallel[tiling.second.value()];
    const int lanes = tiling.lanes;
    const int above = margins->at(tiling.second.value());
    const int beside = margins->at(work.kernel.parallel.size() - 1);
    const Size width = work.extent(work.kernel.parallel.back());
    const Size pitch =
        step_along(work.kernel, work.kernel.sinks[0].offset, down, work.target.tracer);

    Inside inside{.kernel = without_edges(work.kernel, *margins, work.target.tracer),
                  .top = (above + tiling.depth - 1) / tiling.depth * tiling.depth,
                  .left = (beside + lanes - 1) / lanes * lanes};
    int overhang = 0;
    if (is_sheared(tiling)) {
        inside.drift = pinned(-pitch % lanes);
        int least = 0;
        for (int row = 0; row < tiling.depth; ++row) {
            least = std::min(least, shear_of(row, inside.drift, lanes));
            overhang = std::max(overhang, shear_of(row, inside.drift, lanes));
        }
        inside.left = beside - least;
        overhang += lanes - 1;
    }
    inside.tiles_down = (work.extent(down) - inside.top - above) / tiling.depth;
    inside.tiles_along = (width - inside.left - overhang - beside) / lanes;
    return inside;
}

class FramedLayout {
public:
    FramedLayout(const Work& work, const RowTiling& tiling, const Inside& inside)
        : work_(work),
          tiling_(tiling),
          inside_(inside),
          tracer_(work.target.tracer),
          second_(tiling.second.value()),
          extents_(extents_of(tracer_, work.kernel.parallel)),
          tiles_down_(tracer_.opaque(inside.tiles_down)),
          tiles_along_(tracer_.opaque(inside.tiles_along)),
          beside_(tracer_.opaque(extents_.back() - tiles_along_ * tiling.lanes)),
          whole_rows_(tracer_.opaque(extents_[second_] - tiles_down_ * tiling.depth)),
          frame_counts_(with_sides(tracer_.size(1), whole_rows_ * extents_.back() +
                                                        tiles_down_ * tiling.depth * beside_)),
          frame_blocks_(ceil_div(product(tracer_, frame_counts_), tiling.teams)),
          block_counts_(with_sides(ceil_div(tiles_down_, tiling.teams / tiling.width),
                                   ceil_div(tiles_along_, tiling.width))),
          grid_(Work(inside.kernel, work.target), frame_blocks_ + product(tracer_, block_counts_),
                tiling.teams),
          b_(grid_.builder) {}

    std::optional<Launch> build(std::string_view name, bool fetches_widely) && {
        add_tile();
        grid_.spread_body();
        spread(b_, work_.kernel, {.leftovers = {frame_point()}});
        if (fetches_widely)
            grid_.schedule.fetched_widely = read_densely(work_.kernel, work_.target);
        return std::move(grid_).finish(fmt::format("{}, framed: {} x {} elements a thread", name,
                                                   tiling_.depth, tiling_.lanes),
                                       is_sheared(tiling_), write_map);
    }

private:
    /// The extents, with others for the two axes.
    [[nodiscard]] Shape with_sides(Size down, Size along) const {
        Shape counts = extents_;
        counts[second_] = down;
        counts.back() = along;
        return counts;
    }

    /// Of the first tile whose first row is that of `place`.
    Affine first_column(Index place) {
        place.back() = b_.fixed(inside_.left);
        if (!is_sheared(tiling_)) return place.back();
        Copier copy(b_, work_.kernel);
        copy.replace(work_.kernel.parallel, place);
        const Affine start = b_.affine(copy(work_.kernel.sinks[0].offset));
        const Affine runs = b_.quotient(start + (tiling_.lanes - 1), tracer_.size(tiling_.lanes));
        return runs * tiling_.lanes - start + inside_.left;
    }

    void add_tile() {
        const Size width = tracer_.size(tiling_.width);
        const Affine group = grid_.block + -frame_blocks_;
        Index place = b_.unflatten(b_.at_least(group, 0), block_counts_);
        const Affine x = place.back() * width + b_.remainder(grid_.thread, width);
        const Affine y =
            place[second_] * (tiling_.teams / tiling_.width) + b_.quotient(grid_.thread, width);
        grid_.schedule.active = b_.both(b_.apply(Op::bit_not, {b_.less(group, 0)}),
                                        b_.both(b_.less(x, tiles_along_), b_.less(y, tiles_down_)));
        const Affine top = b_.at_most(y, tiles_down_ - 1) * tiling_.depth + inside_.top;
        place[second_] = top;
        const Affine left = first_column(place) + b_.at_most(x, tiles_along_ - 1) * tiling_.lanes;
        for (int row = 0; row < tiling_.depth; ++row) {
            for (int lane = 0; lane < tiling_.lanes; ++lane) {
                place[second_] = top + row;
                place.back() = left + (shear_of(row, inside_.drift, tiling_.lanes) + lane);
                grid_.layout.rows.push_back({place});
            }
        }
    }

    /// The position itself if it comes before `first`, and else that after `skipped` more.
    Affine skipping(const Affine& position, const Affine& first, Size skipped) {
        return b_.affine(b_.select(b_.less(position - first, 0), b_.value(position),
                                   b_.value(position + skipped)));
    }

    /// A plane's frame is the whole rows above and below its tiles, and then the ends of the
    /// others.
    Point frame_point() {
        const Size count = tracer_.opaque(product(tracer_, frame_counts_));
        const Affine number = b_.at_most(grid_.block, frame_blocks_) * tiling_.teams + grid_.thread;
        Shape counts = frame_counts_;
        counts.back() = max(counts.back(), 1);
        Index place = b_.unflatten(b_.at_most(number, max(count - 1, 0)), counts);
        const Affine own = place.back();
        const Size in_whole_rows = whole_rows_ * extents_.back();
        const Size rows_of_tiles = tiles_down_ * tiling_.depth;
        const Affine whole_row =
            skipping(b_.quotient(own, extents_.back()), b_.fixed(inside_.top), rows_of_tiles);

        const Affine end = b_.at_least(own + -in_whole_rows, 0);
        const Affine row = b_.quotient(end, max(beside_, 1));
        const Affine in_tile = b_.remainder(row, tracer_.size(tiling_.depth));
        const int half = tiling_.lanes / 2;
        const Affine shear =
            b_.remainder(in_tile * inside_.drift + half, tracer_.size(tiling_.lanes)) + -half;
        place[second_] = row - in_tile + inside_.top;
        const Affine column = skipping(end - row * beside_, first_column(place) + shear,
                                       tiles_along_ * tiling_.lanes);

        const ValueId is_whole = b_.less(own, in_whole_rows);
        const auto either = [&](const Affine& of_whole, const Affine& of_end) {
            return b_.affine(b_.select(is_whole, b_.value(of_whole), b_.value(of_end)));
        };
        place[second_] = either(whole_row, row + inside_.top);
        place.back() = either(b_.remainder(own, extents_.back()), column);
        return {place, b_.less(number, count)};
    }

    const Work& work_;
    const RowTiling& tiling_;
    const Inside& inside_;
    Tracer& tracer_;
    std::size_t second_;
    Shape extents_;
    Size tiles_down_, tiles_along_;
    Size beside_;      ///< the points of a row that its tiles leave
    Size whole_rows_;  ///< that no tile has
    Shape frame_counts_;
    Size frame_blocks_;
    Shape block_counts_;
    Grid grid_;
    KernelBuilder& b_;
};

}  // namespace

bool fits_frame(const Work& work, const RowTiling& tiling) {
    const std::optional<Inside> inside = inside_for(work, tiling);
    if (!inside || !holds(min(inside->tiles_down, inside->tiles_along) > 0)) return false;
    const Size plane = work.extent(work.kernel.parallel[tiling.second.value()]) *
                       work.extent(work.kernel.parallel.back());
    const Size tiled = inside->tiles_down * inside->tiles_along * tiling.rows_per_team();
    return holds((plane - tiled) * work.tuning.frames.thinness <= plane);
}

std::optional<Launch> build_framed(const Work& work, const RowTiling& tiling, std::string_view name,
                                   bool fetches_widely) {
    const Inside inside = inside_for(work, tiling).value();
    return FramedLayout(work, tiling, inside).build(name, fetches_widely);
}

}  // namespace gk::plan::cuda
