#include "compiler/plan/schedule/teams.hpp"

#include <algorithm>

namespace gk::plan {
namespace {

using namespace ir;

/// A thread's body is unrolled up to about this size, which bounds the time to compile it.
constexpr std::int64_t max_operations = 768;
constexpr int warp = 32;

class TeamChooser {
public:
    TeamChooser(const Kernel& kernel, const Accesses& accesses, const Target& target,
                int most_lanes)
        : kernel_(kernel),
          accesses_(accesses),
          target_(target),
          limits_(target.limits),
          most_lanes_(most_lanes),
          rows_(target.points(kernel.parallel)),
          length_(target.points(kernel.inner)),
          scans_(kernel.folds[0].is_scan),
          state_(2 * state_bytes(kernel)),
          threads_(std::clamp(floor_to_power(limits_.shared_bytes_per_block / (4 * state_)), warp,
                              std::min(256, limits_.threads_per_block))),
          most_points_(accesses.has_loop ? 1
                                         : floor_to_power(max_operations / accesses.operations)) {}

    Teams choose() {
        if (target_.is_small(kernel_)) return plain();
        Teams teams = kernel_.parallel.empty() ? along()
                      : are_pairs()            ? pairs()
                      : runs_across()          ? across()
                                               : along();
        const bool has_point_sinks =
            std::ranges::count(kernel_.sinks, Sink::When::each_point, &Sink::when) > 0;
        teams.peels = teams.loops && !scans_ && accesses_.stages == 1 && !has_point_sinks &&
                      teams.staged.empty();
        teams.fetches_widely =
            !scans_ && accesses_.stages == 1 && teams.staged.empty() && !teams.prefetches;
        // Told how few blocks will run, the compiler spends registers on loads in flight.
        if (teams.peels && teams.parts && needs_few_registers() && teams.resident_blocks == 0)
            teams.resident_blocks = half_occupancy(teams.size * teams.rows.slots);
        return teams;
    }

private:
    [[nodiscard]] bool are_pairs() const {
        const bool reads_afresh = std::ranges::any_of(
            accesses_.all, [&](const Access& access) { return accesses_.varies_fully(access); });
        return !reads_afresh && !scans_ && holds(rows_ >= threads_) && accesses_.stages == 1;
    }

    [[nodiscard]] bool runs_across() const {
        const int along_weight = accesses_.weight(kernel_.inner.back());
        const int across_weight = accesses_.weight(kernel_.parallel.back());
        if (along_weight != across_weight) return across_weight > along_weight;
        return along_weight > 0 &&
               (holds(rows_ > length_) || !streams(kernel_.inner, kernel_.parallel).empty());
    }

    [[nodiscard]] std::int64_t resident_blocks() const { return limits_.processors * 4; }
    /// The blocks of that many threads that half fill a multiprocessor.
    [[nodiscard]] int half_occupancy(int threads) const {
        return std::max(limits_.threads_per_processor / 2 / threads, 1);
    }
    [[nodiscard]] bool needs_few_registers() const {
        return accesses_.operations <= 40 && state_ <= 64;
    }
    /// Long arithmetic needs the registers that loads in flight would take, and more warps to hide
    /// it.
    [[nodiscard]] bool is_heavy() const {
        return !scans_ && may_split() && accesses_.operations >= 20 &&
               accesses_.loaded_bytes() >= 4;
    }
    [[nodiscard]] bool may_split() const { return scans_ || accesses_.stages == 1; }

    /// Shares each row among as many blocks as fill the device, if that is more than one.
    void split(Teams& teams, std::int64_t wanted_blocks) const {
        teams.loops = true;
        const Size groups = teams.rows.groups(kernel_, target_);
        if (!may_split() ||
            !holds(groups * 2 <= std::min<std::int64_t>(wanted_blocks, 2 * stream_counters)))
            return;
        const Size steps = ceil_div(length_ / teams.lanes, teams.size * teams.runs);
        const Size parts =
            scans_ ? steps : min(target_.tracer.size(wanted_blocks) / groups, ceil_div(steps, 2));
        if (!holds(parts > 1)) return;
        teams.parts = parts;
        teams.loops = !scans_;
        teams.name += scans_ ? ", looking back" : ", split";
    }

    [[nodiscard]] Teams plain() const {
        const int size = prefers(length_ <= 16) ? 1 : prefers(length_ <= 512) ? warp : threads_;
        Teams teams{.rows = {threads_ / size}, .size = size, .loops = true, .name = "small rows"};
        // A generic plan's lone row may be of any length.
        if (limits_.is_generic && kernel_.parallel.empty() && !scans_ && may_split() &&
            size == threads_)
            teams.parts = min(ceil_div(length_, 4 * size), resident_blocks());
        return teams;
    }

    /// The elements that keep a thread's loads 64 bytes deep.
    [[nodiscard]] int points_in_flight() const {
        return std::min(
            std::clamp(floor_to_power(64 / std::max(accesses_.loaded_bytes(), 1)), 4, 64),
            most_points_);
    }

    /// Keeps a row that is passed over twice in registers, within a block or a cluster.
    bool fit_on_chip(Teams& teams) const {
        const int most_points = std::min(32, 4 * most_points_);
        const int most_threads = std::min(2 * threads_, limits_.threads_per_block);
        if (!holds(length_ <=
                   std::int64_t{most_points} * most_threads * limits_.blocks_per_cluster))
            return false;
        const auto needed = static_cast<int>(size_class(ceil_div(length_, most_points), threads_,
                                                        most_threads * limits_.blocks_per_cluster));
        teams.cluster = std::min(needed / threads_, limits_.blocks_per_cluster);
        teams.size = needed / teams.cluster;
        teams.runs = static_cast<int>(pin(ceil_div(length_ / teams.lanes, needed)));
        teams.name = teams.cluster > 1 ? "a cluster a row" : "a block a row";
        return true;
    }

    /// Stages the streams, if shared memory holds them beside the teams' own needs.
    bool stage(Teams& teams, std::vector<Stream> streams) const {
        const std::int64_t points =
            teams.rows.slots * teams.rows.rows_per_slot() * teams.size * teams.runs * teams.lanes;
        teams.shares_room = scans_ && !accesses_.has_loop && !streams.empty() &&
                            !streams.front().is_written && streams.back().is_written &&
                            streams.front().point_bytes() <= streams.back().point_bytes();
        if (streams.empty() ||
            !fit_in_shared_memory(std::span(streams).subspan(teams.shares_room ? 1 : 0), points,
                                  limits_) ||
            accesses_.reads_what_it_writes || (teams.loops && accesses_.stages > 1 && !scans_))
            return false;
        const auto per_point = std::ranges::count_if(accesses_.all, [&](const Access& access) {
            return (access.axes & axis_set(kernel_.inner)) != 0;
        });
        std::int64_t staged = 0;
        for (const Stream& stream : streams) staged += stream.bundle;
        teams.may_overrun = scans_ && (teams.loops || teams.parts) && staged == per_point &&
                            !accesses_.has_position && !accesses_.has_loop &&
                            !accesses_.has_scatter &&
                            std::ranges::count(kernel_.sinks, Sink::Kind::fault, &Sink::kind) == 0;
        teams.staged = std::move(streams);
        teams.name += ", staged";
        return true;
    }

    [[nodiscard]] std::vector<Stream> streams(const std::vector<Axis>& slow,
                                              const std::vector<Axis>& fast) const {
        std::vector<Axis> order = slow;
        order.insert(order.end(), fast.begin(), fast.end());
        return find_streams(kernel_, order, target_);
    }

    /// Whether threads that went straight to memory would leave its transactions part empty.
    [[nodiscard]] bool wants_staging(const std::vector<Stream>& streams) const {
        const int lanes = dividing_lanes(length_, accesses_.lanes(kernel_.inner.back()));
        return std::ranges::any_of(streams, [&](const Stream& stream) {
            const int run_bytes = lanes * stream.bytes;
            if (stream.is_written && stream.bundle > 1 &&
                (!kernel_.parallel.empty() || 16 % stream.point_bytes() != 0))
                return true;
            if (stream.is_written && !kernel_.parallel.empty() && scans_ && lanes == 1 &&
                (stream.bytes != 4 || holds(rows_ * 2 <= resident_blocks())))
                return true;
            return (stream.is_written || run_bytes < 8) && holds(length_ <= threads_) &&
                   !holds(length_ * stream.point_bytes() % 32 == 0);
        });
    }

    [[nodiscard]] Teams along() const {
        const std::vector<Stream> all = streams(kernel_.parallel, kernel_.inner);
        if (!all.empty() && wants_staging(all)) {
            const int threads = holds(length_ <= threads_) || all.back().point_bytes() > 16
                                    ? std::max(threads_ / 2, warp)
                                    : threads_;
            for (int points = std::min(all[0].bytes == 1 && !scans_ ? 64 : 32, 2 * most_points_);
                 points > 0; points = points * 3 / 4) {
                Teams teams = along(threads, points, true);
                teams.prefetches = teams.parts && scans_;
                if (stage(teams, all)) return teams;
            }
        }
        Teams teams = along(threads_, 0, false);
        const bool waits =
            scans_ || accesses_.stages > 1 || teams.lanes < accesses_.lanes(kernel_.inner.back());
        teams.prefetches = waits && (!teams.loops || kernel_.parallel.empty());
        return teams;
    }

    [[nodiscard]] int points_along(int lanes) const {
        // Scalar loads need more in flight, and the extra eighth lets a row of 2^k + 1 fill its
        // team.
        if (lanes == 1) return std::min(36, 2 * most_points_);
        if (accesses_.stages > 1 && !scans_) return std::min(16, most_points_);
        return points_in_flight();
    }

    [[nodiscard]] Teams along(int threads, int points, bool staged) const {
        Teams teams;
        const int widest = std::min({accesses_.lanes(kernel_.inner.back()), most_lanes_,
                                     std::max(most_points_, accesses_.has_random ? 4 : 1)});
        // A lone row is aligned whatever its length, and its ragged end is left over.
        const bool is_lone = kernel_.parallel.empty() && kernel_.inner.size() == 1 &&
                             holds(length_ >= threads_ * widest) && !staged;
        teams.lanes = is_lone
                          ? widest
                          : dividing_lanes(target_.tracer.at(kernel_.inner.back().extent), widest);
        if (!staged) points = points_along(teams.lanes);
        const int runs = std::max(points / teams.lanes, 1);
        const Size row_runs = length_ / teams.lanes;
        if (holds(row_runs <= threads * runs)) {
            // A team covers at least one 32-byte sector with each load.
            const int sector =
                staged ? 1 : std::max(2 * accesses_.lanes(kernel_.inner.back()) / teams.lanes, 1);
            const auto least = static_cast<int>(size_class(row_runs, 1, std::min(sector, 8)));
            teams.size = static_cast<int>(
                size_class(ceil_div(row_runs, runs), is_lone ? warp : least, threads));
            teams.runs = static_cast<int>(pin(ceil_div(row_runs, teams.size))) |
                         (staged && scans_ && teams.size > 1 ? 1 : 0);
            teams.rows = {
                threads / teams.size, 1,
                kernel_.parallel.empty() ? 1 : std::min(floor_to_power(runs / teams.runs), 4)};
            teams.name = teams.size > warp ? "a block a row" : "a warp a row";
            return teams;
        }
        if (!may_split() && !staged && fit_on_chip(teams)) return teams;
        teams.size = threads;
        teams.runs = staged ? runs : std::min(floor_to_power(runs), 16);
        teams.name = may_split() ? "long rows" : "long rows, read again";
        if (scans_ && holds(rows_ * 2 <= resident_blocks()) && !staged) {
            teams.runs = std::max(
                std::min<int>(floor_to_power(512 / state_), 2 * most_points_) / teams.lanes, 1);
            teams.runs = std::min(teams.runs, teams.lanes == 1 ? 32 : 16);
        }
        if (staged && scans_) teams.runs = (teams.runs - 1) | 1;
        if (!may_split()) {
            teams.size = std::min(2 * threads_, limits_.threads_per_block);
            teams.cluster = limits_.blocks_per_cluster;
        }
        split(teams, resident_blocks());
        // Small tiles come too fast for a look at them one by one to keep up.
        const bool is_large = teams.size * teams.runs * teams.lanes * accesses_.loaded_bytes() >=
                              64 * limits_.threads_per_block;
        teams.span = is_large ? 1 : span();
        teams.window = std::max(limits_.threads_per_block / (is_large ? 32 : 64), 2);
        return teams;
    }

    [[nodiscard]] int span() const { return std::max(limits_.threads_per_block / 128, 2); }

    /// How many neighbouring threads take neighbouring columns.
    [[nodiscard]] int width_across(Size slots, int lanes, int threads) const {
        if (accesses_.stages > 1 && !scans_)
            return holds(slots < warp) ? static_cast<int>(pin(slots)) : warp / 2;
        // Narrow groups of columns make many short chains to look back along.
        if (scans_ && lanes > 1 && holds(slots >= 8))
            return lanes * accesses_.loaded_bytes() < 16 && holds(slots >= 2 * warp) ? 16 : 8;
        if (holds(slots < warp)) return static_cast<int>(pin(slots));
        // Rows that start anywhere waste a part of a transaction at each side of a block.
        if (lanes > 1 || is_heavy()) return warp;
        return static_cast<int>(scans_
                                    ? size_class(slots / (accesses_.loaded_bytes() < 4 ? 64 : 32),
                                                 std::min(2 * warp, threads), threads)
                                    : size_class(slots / 16, warp, std::max(threads / 2, warp)));
    }

    [[nodiscard]] Teams across() const {
        Teams teams{.across = true, .name = "columns", .window = span(), .span = span()};
        const int widest =
            std::min({accesses_.lanes(kernel_.parallel.back()), most_lanes_, most_points_,
                      scans_ || is_heavy() ? 4 : 16, floor_to_power(64 / state_)});
        const int lanes = dividing_lanes(target_.tracer.at(kernel_.parallel.back().extent), widest);
        const Size slots = rows_ / lanes;
        const int points =
            is_heavy() ? 8
            : !may_split() || (scans_ && lanes == 1) || (!scans_ && accesses_.loaded_bytes() >= 4)
                ? 32
                : 64;
        const bool is_light = lanes == 1 && accesses_.operations < 8 && holds(slots >= warp);
        const int runs =
            std::clamp(std::min(points, 2 * most_points_) / lanes, 1, scans_ || is_light ? 32 : 16);
        const int threads = !may_split() && holds(length_ > runs * threads_ / (warp / 2))
                                ? std::min(2 * threads_, limits_.threads_per_block)
                                : threads_;
        const int width = width_across(slots, lanes, threads);
        const bool is_plenty =
            holds(slots >= limits_.processors * limits_.threads_per_processor / 2);
        const int most =
            floor_to_power(std::min(threads * 3 / 2, limits_.threads_per_block) / width);
        teams.size = is_plenty && may_split()
                         ? 1
                         : static_cast<int>(size_class(ceil_div(length_, runs), 1, most));
        teams.rows = {width * (most / teams.size), lanes};
        teams.runs = runs;
        if (holds(length_ <= teams.size * runs)) {
            teams.runs = static_cast<int>(pin(ceil_div(length_, teams.size)));
            return teams;
        }
        // A thread's stretch of a few short rows is no whole transaction. An odd one avoids
        // conflicts.
        const bool is_narrow = scans_ && holds(slots <= teams.rows.slots) &&
                               holds(rows_ * accesses_.loaded_bytes() < 64);
        const std::vector<Stream> all =
            is_narrow ? streams(kernel_.inner, kernel_.parallel) : std::vector<Stream>{};
        for (int stretch = (runs - 1) | 1; stretch > 0 && !all.empty(); stretch -= 2) {
            Teams staged = teams;
            staged.runs = stretch;
            if (stretch * lanes > 2 * most_points_) continue;
            split(staged, resident_blocks());
            staged.prefetches = staged.parts.has_value();
            if (stage(staged, all)) return staged;
        }
        // Blocks come in whole waves: a part of one would leave memory idle.
        const int blocks = half_occupancy(width * most);
        split(teams, scans_ && !is_plenty ? 2 * stream_counters
                                          : limits_.processors * blocks * (width > warp ? 2 : 1));
        teams.prefetches = scans_ && teams.parts;
        if (is_heavy() && needs_few_registers()) teams.resident_blocks = blocks;
        if (width > 4 * warp) teams.span = 1;
        return teams;
    }

    /// Every load serves many rows, so each thread keeps several in registers and shares it out.
    [[nodiscard]] Teams pairs() const {
        Teams teams{.across = true, .name = "all pairs"};
        const int budget =
            accesses_.has_loop ? 1 : floor_to_power(2 * max_operations / accesses_.operations);
        const int most_rows = std::min({budget, floor_to_power(256 / state_), 32});
        const Size last = target_.tracer.at(kernel_.parallel.back().extent);
        const std::size_t axes = kernel_.parallel.size();
        if (axes > 1 && !accesses_.has_scatter && holds(last >= 16) &&
            holds(target_.tracer.at(kernel_.parallel[axes - 2].extent) >= 16)) {
            const int lanes = dividing_lanes(last, std::min(4, most_rows));
            const int depth = std::min(holds(rows_ >= resident_blocks() * threads_ * 8) ? 8 : 4,
                                       most_rows / lanes);
            teams.rows = {threads_, lanes, 1, axes - 2, 16, depth};
        } else {
            const int slots = std::max(threads_ / 2, warp);
            teams.rows = {
                slots, 1,
                static_cast<int>(size_class(rows_ / (2 * slots), 1, std::min(most_rows, 2)))};
            // The points that a thread keeps are worth more than further warps.
            if (needs_few_registers()) teams.resident_blocks = half_occupancy(2 * slots);
        }
        const int points =
            std::clamp(budget / teams.rows.rows_per_slot(), 1, teams.rows.second ? 8 : 16);
        teams.lanes = dividing_lanes(target_.tracer.at(kernel_.inner.back().extent), points);
        teams.runs = points / teams.lanes;
        split(teams, (teams.rows.second ? 4 : 8) * resident_blocks());
        if (teams.parts) teams.parts = min(*teams.parts, ceil_div(length_, 128));
        return teams;
    }

    const Kernel& kernel_;
    const Accesses& accesses_;
    const Target& target_;
    const DeviceLimits& limits_;
    int most_lanes_;
    Size rows_;
    Size length_;
    bool scans_;
    std::int64_t state_;  ///< bytes of a row's state, even once widened
    int threads_;
    int most_points_;  ///< that a thread may unroll
};

}  // namespace

Teams choose_teams(const Kernel& kernel, const Accesses& accesses, const Target& target,
                   int most_lanes) {
    return TeamChooser(kernel, accesses, target, most_lanes).choose();
}

}  // namespace gk::plan
