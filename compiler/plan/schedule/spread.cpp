#include "compiler/plan/schedule/spread.hpp"

#include <deque>

#include "compiler/ir/copier.hpp"
#include "compiler/ir/folds.hpp"

namespace gk::plan {
namespace {

using namespace ir;
using Folding = Spread::Folding;

class RowCopy {
public:
    RowCopy(KernelBuilder& builder, const Kernel& kernel, const Spread& layout, const Point& row)
        : b_(builder),
          kernel_(kernel),
          layout_(layout),
          row_(row),
          once_(builder, kernel),
          points_(layout.points) {
        once_.replace(kernel.parallel, row.coordinates);
        if (!kernel.folds.empty())
            points_.insert(points_.end(), layout.leftovers.begin(), layout.leftovers.end());
        for (const Point& point : points_) {
            Copier& copy = copies_.emplace_back(builder, kernel);
            copy.replace(kernel.parallel, row.coordinates);
            copy.replace(kernel.inner, point.coordinates);
        }
    }

    void add(Sink::When when) {
        for (std::size_t fold = 0; fold < kernel_.folds.size(); ++fold) {
            std::vector<PointState> states;
            for (std::size_t i = 0; i < points_.size(); ++i)
                states.push_back({copies_[i](kernel_.folds[fold].inputs), points_[i].valid});
            if (kernel_.folds[fold].is_scan) {
                add_scan(fold, states);
            } else {
                add_reduction(fold, states);
            }
        }
        for (std::size_t i = 0; i < points_.size(); ++i) {
            add_sinks(copies_[i], Sink::When::each_point,
                      i < layout_.points.size() ? when : Sink::When::leftover, points_[i].valid);
        }
        add_sinks(once_, Sink::When::per_row,
                  layout_.folding == Folding::inlined ? when : Sink::When::per_row, layout_.leader);
    }

private:
    void add_sinks(Copier& copy, Sink::When chosen, Sink::When when, std::optional<ValueId> valid) {
        for (const Sink& original : kernel_.sinks) {
            if (original.when != chosen) continue;
            Sink sink = copy(original);
            sink.when = when;
            sink.guard = b_.both(b_.both(row_.valid, valid), sink.guard);
            b_.kernel.sinks.push_back(std::move(sink));
        }
    }

    void add_reduction(std::size_t index, std::span<const PointState> states) {
        const Fold narrow = once_.without_inputs(kernel_.folds[index]);
        Values state = fold_points(b_, narrow, states.first(layout_.points.size()));
        if (layout_.folding != Folding::inlined) {
            const bool widens =
                layout_.folding == Folding::wide_moments ||
                (layout_.folding == Folding::wide_sums && narrow.kind != Fold::Kind::deviation);
            Fold fold = (widens ? widened(b_, narrow) : std::nullopt).value_or(narrow);
            fold.inputs = cast_like(b_, state, fold.identity);
            if (!layout_.leftovers.empty()) {
                fold.leftover =
                    cast_like(b_, fold_points(b_, narrow, states.subspan(layout_.points.size())),
                              fold.identity);
            }
            state = cast_like(b_, b_.add_fold(std::move(fold)), narrow.identity);
        }
        once_.replace_folded(index, state);
        for (Copier& copy : copies_) copy.replace_folded(index, state);
    }

    void add_scan(std::size_t index, std::vector<PointState>& states) {
        Fold fold = once_.without_inputs(kernel_.folds[index]);
        // Points past the row's end spoil only what follows them, and that is only the leftovers.
        for (PointState& point : states) {
            if (layout_.leftovers.empty()) point.valid.reset();
        }
        const std::size_t run = layout_.points.size() / layout_.pieces;
        Values prefixes = fold.identity;
        if (layout_.folding != Folding::inlined) {
            for (std::size_t piece = 0; piece < layout_.pieces; ++piece) {
                const Values total =
                    fold_points(b_, fold, std::span(states).subspan(piece * run, run));
                fold.inputs.insert(fold.inputs.end(), total.begin(), total.end());
            }
            prefixes = b_.add_fold(fold);
        }
        const auto parts = std::ssize(fold.identity);
        Values before;
        for (std::size_t i = 0; i < states.size(); ++i) {
            const auto piece = prefixes.begin() + std::min(i / run, layout_.pieces - 1) * parts;
            if (i < layout_.points.size() && i % run == 0) before.assign(piece, piece + parts);
            if (i == layout_.points.size()) {
                before = append(b_, fold, {piece, piece + parts},
                                {fold.inputs.end() - parts, fold.inputs.end()});
            }
            copies_[i].replace_folded(index, before);
            before = append(b_, fold, before, states[i].state);
        }
    }

    KernelBuilder& b_;
    const Kernel& kernel_;
    const Spread& layout_;
    const Point& row_;
    Copier once_;
    std::vector<Point> points_;
    std::deque<Copier> copies_;
};

}  // namespace

void spread(KernelBuilder& builder, const Kernel& kernel, const Spread& layout) {
    for (const Point& row : layout.rows)
        RowCopy(builder, kernel, layout, row).add(Sink::When::each_point);
    if (!kernel.folds.empty()) return;
    for (const Point& row : layout.leftovers)
        RowCopy(builder, kernel, layout, row).add(Sink::When::leftover);
}

}  // namespace gk::plan
