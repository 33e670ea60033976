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
        if (kernel_.parallel.empty()) return along();
        const int along_weight = accesses_.weight(kernel_.inner.back());
        const int across_weight = accesses_.weight(kernel_.parallel.back());
        const bool reads_afresh = std::ranges::any_of(
            accesses_.all, [&](const Access& access) { return accesses_.varies_fully(access); });
        if (!reads_afresh && !scans_ && holds(rows_ >= threads_) && accesses_.stages == 1)
            return pairs();
        if (across_weight > along_weight ||
            (across_weight == along_weight && along_weight > 0 && holds(rows_ > length_)))
            return across();
        return along();
    }

private:
    [[nodiscard]] std::int64_t resident_blocks() const { return limits_.processors * 4; }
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
        const int size = holds(length_ <= 16) ? 1 : holds(length_ <= 512) ? warp : threads_;
        return {.rows = {threads_ / size}, .size = size, .loops = true, .name = "small rows"};
    }

    /// The elements that keep a thread's loads 64 bytes deep.
    [[nodiscard]] int points_in_flight() const {
        return std::min(
            std::clamp(floor_to_power(64 / std::max(accesses_.loaded_bytes(), 1)), 4, 64),
            most_points_);
    }

    /// Keeps a row that is passed over twice in registers, within a block or a cluster.
    bool fit_on_chip(Teams& teams) const {
        const int most_points = std::min(32, 2 * most_points_);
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

    [[nodiscard]] Teams along() const {
        Teams teams;
        const int widest = std::min({accesses_.lanes(kernel_.inner.back()), most_lanes_,
                                     std::max(most_points_, accesses_.has_random ? 4 : 1)});
        // A lone row is aligned whatever its length, and its ragged end is left over.
        const bool is_lone = kernel_.parallel.empty() && kernel_.inner.size() == 1 &&
                             holds(length_ >= threads_ * widest);
        teams.lanes = is_lone
                          ? widest
                          : dividing_lanes(target_.tracer.at(kernel_.inner.back().extent), widest);
        const int points =
            std::min(points_in_flight(), teams.lanes == 1 || accesses_.stages > 1 ? 32 : 64);
        const int runs = std::max(points / teams.lanes, 1);
        const Size row_runs = length_ / teams.lanes;

        if (holds(row_runs <= threads_ * runs)) {
            // A team covers at least one 32-byte sector with each load.
            const int sector = std::max(2 * accesses_.lanes(kernel_.inner.back()) / teams.lanes, 1);
            const auto least = static_cast<int>(size_class(row_runs, 1, std::min(sector, 8)));
            teams.size = static_cast<int>(
                size_class(ceil_div(row_runs, runs), is_lone ? warp : least, threads_));
            teams.runs = static_cast<int>(pin(ceil_div(row_runs, teams.size)));
            teams.rows = {
                threads_ / teams.size, 1,
                kernel_.parallel.empty() ? 1 : std::min(floor_to_power(runs / teams.runs), 4)};
            teams.name = teams.size > warp ? "a block a row" : "a warp a row";
            return teams;
        }
        if (!may_split() && fit_on_chip(teams)) return teams;
        teams.size = threads_;
        teams.runs = runs;
        teams.name = may_split() ? "long rows" : "long rows, read again";
        if (scans_ && holds(rows_ * 2 <= resident_blocks())) {
            teams.runs = std::max(
                std::min<int>(floor_to_power(512 / state_), 2 * most_points_) / teams.lanes, 1);
            teams.runs = std::min(teams.runs, 16);
        }
        if (!may_split()) {
            teams.size = std::min(2 * threads_, limits_.threads_per_block);
            teams.cluster = limits_.blocks_per_cluster;
        }
        split(teams, resident_blocks());
        return teams;
    }

    [[nodiscard]] Teams across() const {
        Teams teams{.across = true, .name = "columns"};
        const int widest = std::min({accesses_.lanes(kernel_.parallel.back()), most_lanes_,
                                     most_points_, floor_to_power(64 / state_)});
        const int lanes = dividing_lanes(target_.tracer.at(kernel_.parallel.back().extent), widest);
        const Size slots = rows_ / lanes;
        const int runs = std::clamp(std::min(scans_ ? 64 : 32, most_points_) / lanes, 1, 16);
        const bool is_plenty =
            holds(slots >= limits_.processors * limits_.threads_per_processor / 2);
        const int width = holds(slots < warp)               ? static_cast<int>(pin(slots))
                          : accesses_.stages > 1 && !scans_ ? warp / 2
                                                            : warp;
        const int most =
            floor_to_power(std::min(threads_ * 3 / 2, limits_.threads_per_block) / width);
        teams.size = is_plenty && may_split()
                         ? 1
                         : static_cast<int>(size_class(ceil_div(length_, runs), 1, most));
        teams.rows = {width % (warp / 2) == 0 ? threads_ / teams.size : width * (most / teams.size),
                      lanes};
        teams.runs = runs;
        if (holds(length_ <= teams.size * runs)) {
            teams.runs = static_cast<int>(pin(ceil_div(length_, teams.size)));
        } else {
            split(teams, resident_blocks());
        }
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
            teams.rows = {slots, 1,
                          static_cast<int>(
                              size_class(rows_ / (2 * slots), 1,
                                         std::min(most_rows, accesses_.operations > 32 ? 4 : 8)))};
        }
        const int points = std::clamp(budget / teams.rows.rows_per_slot(), 1, 8);
        teams.lanes = dividing_lanes(target_.tracer.at(kernel_.inner.back().extent), points);
        teams.runs = points / teams.lanes;
        split(teams, 4 * resident_blocks());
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
