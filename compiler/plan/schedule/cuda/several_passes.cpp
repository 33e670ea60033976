// A stencil's passes on a GPU: the choice of a layout, and the launch for a line or a plane.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/fuse/cost.hpp"
#include "compiler/plan/schedule/cuda/patches.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;
using Offset = Stencil::Offset;

constexpr int last = last_stencil_axis;
/// Larger extents all count as this when layouts are compared, so that they share a plan.
constexpr int large_extent = 1 << 24;

/// Weighs layouts by the instructions that a multiprocessor spends on a pass.
class Chooser {
public:
    Chooser(const Stencil& stencil, const Work& work)
        : stencil_(stencil),
          work_(work),
          tuning_(work.tuning.several_passes),
          held_bytes_(std::max(work.accesses.loaded_bytes(), stencil.bytes())),
          is_volume_(stencil.first_axis() == 0) {
        for (int axis = stencil.first_axis(); axis <= last; ++axis)
            extents_[axis] =
                power_for(work.extent(stencil.kernel.parallel[axis - stencil.first_axis()]), 1,
                          large_extent >> (6 * (last - stencil.first_axis())));
        for (const ValueId id : live_values(stencil.kernel)) {
            const Value& value = stencil.kernel.values[id];
            if (value.kind != ValueKind::apply || value.dtype == DType::boolean) continue;
            // A cell is widened once, for all its neighbours.
            const bool is_shared =
                value.op == Op::cast &&
                stencil.kernel.values[value.operands[0]].kind == ValueKind::given;
            if (!is_shared) arithmetic_ += info(value.op).cost;
        }
    }

    [[nodiscard]] std::optional<Patches> best() const {
        const double points = 1.0 * extents_[0] * extents_[1] * extents_[2];
        double least = tuning_.least_gain *
                       (points / work_.limits.processors * std::max(arithmetic_, memory_cost()) +
                        tuning_.launch_cost);
        std::optional<Patches> chosen;
        for (int cells = most_cells(is_volume_ ? 2 : 1);
             cells >= std::min(most_cells(1), patch_width); cells /= 2) {
            Patches layout = shaped(cells);
            const int exchanged = exchanged_words(layout);
            for (int passes = 2;
                 passes <= tuning_.most_passes && layout.set_passes(stencil_, passes); ++passes) {
                const int levels = is_volume_ ? passes : 1;
                if (cells > most_cells(levels) ||
                    levels * exchanged * volume(layout.threads) * word_bytes >
                        work_.limits.most_shared_bytes)
                    break;
                const double own = cost(layout, exchanged);
                if (own >= least) continue;
                least = own;
                chosen = layout;
            }
        }
        return chosen;
    }

private:
    [[nodiscard]] int memory_cost() const { return (held_bytes_ + stencil_.bytes()) * byte_cost; }

    /// Of a patch, if a thread works on so many passes at once.
    [[nodiscard]] int most_cells(int levels) const {
        // Each level keeps about a plane for each of the reach, and the first has two more on their
        // way.
        const int planes = is_volume_ ? levels * stencil_.reach()[0] + 2 : 1;
        const int room = is_volume_ ? tuning_.volume_bytes : tuning_.cell_bytes;
        return floor_to_power(
            std::min<std::int64_t>(room / planes / std::max(held_bytes_, word_bytes),
                                   tuning_.operations / levels / work_.accesses.operations));
    }

    [[nodiscard]] Patches shaped(int cells) const {
        const int threads = std::min(tuning_.threads, work_.limits.threads_per_block);
        if (stencil_.first_axis() == last) return {{1, 1, cells}, {1, 1, threads}};
        const int run = std::min(cells, patch_width);
        const int width = std::min(is_volume_ ? tuning_.volume_width : tuning_.plane_width,
                                   threads / patch_width);
        return {{1, cells / run, run}, {1, threads / width, width}};
    }

    /// That a thread reads and writes in a pass.
    [[nodiscard]] int exchanged_words(const Patches& layout) const {
        int words = 0;
        for (const std::set<Cell>& cells : {layout.borrowed(stencil_), layout.lent(stencil_)}) {
            for (const Cell& cell : cells)
                words += std::max(
                    size_of(stencil_.kernel.values[stencil_.fields[cell.first].next].dtype) /
                        word_bytes,
                    1);
        }
        return words;
    }

    [[nodiscard]] double cost(const Patches& layout, int exchanged) const {
        const double tiles = std::ceil(1.0 * extents_[1] / layout.core(1)) *
                             std::ceil(1.0 * extents_[last] / layout.core(last));
        const double busy = volume(layout.threads) * (volume(layout.patch) * arithmetic_ +
                                                      exchanged * tuning_.exchange_cost);
        const double moving =
            1.0 * volume(layout.threads) * volume(layout.patch) * memory_cost() / layout.passes;
        const double launching = 1.0 * tuning_.launch_cost / layout.passes;
        const double waves = tiles / work_.limits.processors;
        if (!is_volume_) return std::ceil(waves) * (busy + moving) + launching;
        // A volume is cut along its first axis too, and each part starts with stale planes. Its
        // loads run beside its work.
        const double steps =
            extents_[0] * waves +
            (2 * layout.rim[0] + 1) * std::max<double>(waves, tuning_.resident_blocks);
        return steps * std::max(busy, moving) + launching;
    }

    const Stencil& stencil_;
    const Work& work_;
    const Tuning::SeveralPasses& tuning_;
    int held_bytes_;  ///< for each cell
    bool is_volume_;
    int arithmetic_ = 0;
    Offset extents_{1, 1, 1};
};

class TileWriter {
public:
    TileWriter(const Stencil& stencil, const Work& work, const Patches& patches)
        : stencil_(stencil),
          patches_(patches),
          tile_(stencil, work, patches, work.target.tracer.size(1)),
          b_(tile_.grid.builder) {}

    Launch build(Size passes) && {
        passes_ = tile_.keep(b_.argument(passes, DType::i32));
        for (const Offset& place : places_in(patches_.patch)) add_point(place);
        std::string description = fmt::format("{}: up to {} a launch, {}", stencil_layout,
                                              patches_.passes, patches_.description(stencil_));
        return std::move(tile_.grid)
            .finish(std::move(description), false, [&](BlockWriter& w) { write(w); })
            .value();
    }

private:
    /// Places among the schedule's own values.
    struct Kept {
        std::size_t now = 0, first = 0, next = 0;
    };

    /// The cell as it is before a pass.
    ValueId value_of(const Cell& cell) {
        if (!cells_.contains(cell)) cells_[cell] = {.now = tile_.keep_given(cell.first)};
        return tile_.kept(cells_.at(cell).now);
    }

    void add_point(const Offset& place) {
        const Point point = tile_.point_at(place);
        Copier copy(b_, stencil_.kernel);
        copy.replace(stencil_.kernel.parallel, point.coordinates);
        for (const auto& [field, distance, value] : stencil_.neighbours)
            copy.replace(Values{value}, Values{value_of({field, moved(place, distance)})});
        for (std::size_t field = 0; field < stencil_.fields.size(); ++field) {
            const Sink& store = stencil_.kernel.sinks[field];
            const Sink own{.buffer = store.buffer,
                           .offset = copy(store.offset),
                           .values = {value_of({field, place})},
                           .guard = point.valid};
            b_.kernel.sinks.push_back(own);
            cells_.at({field, place}).first = tile_.keep(copy(stencil_.fields[field].first));
            cells_.at({field, place}).next = tile_.keep(copy(stencil_.fields[field].next));
        }
    }

    void write(BlockWriter& w) const {
        const Values& own = w.schedule.own;
        std::vector<Cell> patch;
        Values first;
        Values next;
        for (const auto& [cell, kept] : cells_) {
            if (patches_.home_of(cell).first != cell) continue;
            patch.push_back(cell);
            first.push_back(own[kept.first]);
            next.push_back(own[kept.next]);
        }
        Expressions state = w.place(first);
        std::map<Cell, Expression> variables;
        // Between passes a `bf16` stays wide, which spares two shifts.
        const auto as_held = [&](Expression x) {
            return w.type(x).element == DType::bf16 ? w.cast(x, DType::f32) : x;
        };
        for (std::size_t i = 0; i < state.size(); ++i) {
            const DType type = w.type(state[i]).element;
            state[i] = w.variable("cell", as_held(state[i]));
            variables[patch[i]] = w.cast(state[i], type);
        }
        const auto bind = [&](const std::map<Cell, Expression>& cells) {
            for (const auto& [cell, meaning] : cells)
                w.bind_given(own[cells_.at(cell).now], meaning);
        };
        w.hoist(next);
        w.repeat("pass", w.place(own[passes_]), {.unroll = 1}, [&](Expression /*pass*/) {
            bind(tile_.exchange(w, variables, false));
            bind(variables);
            Expressions after = w.place(next);
            std::ranges::transform(after, after.begin(), as_held);
            w.assign(state, after);
        });
        bind(variables);
        w.place_rare_sinks(Sink::When::each_point);
    }

    const Stencil& stencil_;
    const Patches& patches_;
    PatchGrid tile_;
    KernelBuilder& b_;
    std::map<Cell, Kept> cells_;
    std::size_t passes_ = 0;
};

}  // namespace

std::optional<SeveralPasses> several_passes(const Stencil& stencil, const Target& target) {
    // A field's first value is part of the work, though no sink uses it.
    Kernel weighed = stencil.kernel;
    for (std::size_t i = 0; i < stencil.fields.size(); ++i)
        weighed.sinks[i].values.push_back(stencil.fields[i].first);
    const Work work(weighed, target);
    std::optional<Patches> patches = Chooser(stencil, work).best();
    if (!patches) return std::nullopt;
    const Size passes = min(stencil.passes_left, patches->passes);
    // Tiles are slow for a lone pass, but in a small plane that is not worth another compile.
    const bool is_small =
        stencil.first_axis() > 0 &&
        holds(work.rows <= work.limits.processors * work.limits.threads_per_processor);
    if (!is_small && holds(passes == 1)) return std::nullopt;
    if (stencil.first_axis() > 0)
        return SeveralPasses{TileWriter(stencil, work, *patches).build(passes), passes};
    patches->set_passes(stencil, pinned(passes));
    return SeveralPasses{stream_planes(stencil, work, *patches), passes};
}

}  // namespace gk::plan::cuda
