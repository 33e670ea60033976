#include <algorithm>

#include "compiler/plan/fuse/embedding.hpp"
#include "compiler/plan/fuse/fusion_groups.hpp"
#include "compiler/plan/fuse/tallies.hpp"
#include "compiler/plan/schedule/cuda/on_chip.hpp"

namespace gk::plan {
namespace {

using namespace ir;

constexpr std::size_t candidates_tried = 8;
constexpr std::size_t max_values = 1200;
constexpr std::size_t max_buffers = 100;
constexpr std::size_t max_state_bytes = 128;
/// Kernels this small merge though they share nothing.
constexpr std::int64_t few_points = 1 << 16;

bool is_too_large(const Kernel& kernel, const Kernel& a, const Kernel& b) {
    const std::size_t apart = a.values.size() + b.values.size();
    std::size_t state_bytes = 0;
    for (const Fold& fold : kernel.folds) state_bytes += 8 * fold.identity.size();
    // Large kernels that are mostly the same work compile sooner as one.
    return kernel.values.size() > std::max(max_values, apart * 3 / 4) ||
           state_bytes > max_state_bytes ||
           buffers_read(kernel).size() + buffers_written(kernel).size() > max_buffers;
}

std::optional<Kernel> merged(const Kernel& a, const Kernel& b, Tracer& tracer) {
    if (a.index_type != b.index_type) return std::nullopt;
    const bool b_hosts = a.inner.empty() && !b.inner.empty();
    const Kernel& host = b_hosts ? b : a;
    const Kernel& guest = b_hosts ? a : b;
    std::optional<Kernel> best;
    for (const Embedding& embedding : embeddings(host, guest, tracer)) {
        Kernel both = embed(host, guest, embedding, tracer);
        if (!is_too_large(both, a, b) && !reads_from(both, a) &&
            (!best || count_loads(both) < count_loads(*best)))
            best = std::move(both);
    }
    if (!best) return std::nullopt;
    const bool shares = count_loads(*best) < count_loads(a) + count_loads(b) ||
                        best->folds.size() < a.folds.size() + b.folds.size() ||
                        count_loads(a) + count_loads(b) == 0 ||
                        buffers_written(a) == buffers_written(b);
    if (shares || prefers(product(tracer, extents_of(tracer, joined(host.parallel, host.inner))) <=
                          few_points))
        return best;
    return std::nullopt;
}

using Plain = FusionGroup::Plain;

/// Whether a further pass over the group's rows would find them on the chip.
bool keeps_rows(const FusionGroup& group, const Target& target) {
    return !group.kernel.inner.empty() && !group.kernel.scans() &&
           prefers(target.points(group.kernel.inner) <=
                   cuda::longest_row_on_chip(target.limits,
                                             std::get<Plain>(group.kind).reduces_last_axes));
}

bool has_only_scatters(const Kernel& kernel) {
    return std::ranges::count(kernel.sinks, Sink::Kind::scatter, &Sink::kind) ==
           std::ssize(kernel.sinks);
}

/// One that overwrites takes in nothing, but for a mask's scan, which packs as well as counts.
bool may_take_in(const FusionGroup& host, const FusionGroup& guest) {
    const auto* plain = std::get_if<Plain>(&host.kind);
    if (plain == nullptr) return false;
    if (!has_only_scatters(guest.kernel)) return !plain->overwrites;
    return has_only_scatters(host.kernel) && host.kernel.scans() && guest.kernel.scans();
}

void add_origins(FusionGroup& host, const FusionGroup& guest) {
    host.sites.insert(guest.sites.begin(), guest.sites.end());
    if (host.reason.find(guest.reason) == std::string::npos) host.reason += "; " + guest.reason;
}

/// With `may_need_results`, the guest may read what the host writes.
bool take_in(FusionGroup& host, const FusionGroup& guest, bool may_need_results,
             const Target& target) {
    if (!may_take_in(host, guest)) return false;
    const bool must_wait =
        may_need_results && reads_from(guest.kernel, host.kernel) && !keeps_rows(host, target);
    if (must_wait && (guest.kernel.folds.empty() || guest.kernel.has_point_sinks())) return false;
    std::optional<Kernel> both = merged(host.kernel, guest.kernel, target.tracer);
    // Where the host already has all of the guest's folds, there is no further pass.
    if (!both || (must_wait && both->folds.size() > host.kernel.folds.size())) return false;
    auto& own = std::get<Plain>(host.kind);
    const auto& other = std::get<Plain>(guest.kind);
    const bool multiplies = own.multiplies_tiles || other.multiplies_tiles;
    if (multiplies && !multiplies_tiles(*both, target)) return false;
    own.multiplies_tiles = multiplies;
    own.reduces_last_axes = own.reduces_last_axes || other.reduces_last_axes;
    host.kernel = std::move(*both);
    add_origins(host, guest);
    return true;
}

FusionGroups merge_once(FusionGroups given, const Target& target) {
    FusionGroups groups;
    std::map<BufferId, std::size_t> ready_at;  // the first group that may read each buffer
    for (FusionGroup& group : given) {
        std::size_t first = groups.size() - std::min(groups.size(), candidates_tried);
        for (const BufferId buffer : group.reads()) first = std::max(first, ready_at[buffer]);
        const std::set<BufferId> written = group.writes();
        const auto* plain = std::get_if<Plain>(&group.kind);
        std::size_t at =
            plain == nullptr || plain->overwrites ? groups.size() : first - (first > 0 ? 1 : 0);
        while (at < groups.size() && !take_in(groups[at], group, at < first, target)) ++at;
        if (at == groups.size()) groups.push_back(std::move(group));
        for (const BufferId buffer : written) ready_at[buffer] = std::max(ready_at[buffer], at + 1);
    }
    return groups;
}

}  // namespace

FusionGroups merge_siblings(FusionGroups groups, const Target& target) {
    const std::size_t before = groups.size();
    groups = merge_once(std::move(groups), target);
    // Two groups may have come to share what their first members did not.
    if (groups.size() < before) groups = merge_once(std::move(groups), target);
    tally_columns(groups, target);
    return groups;
}

}  // namespace gk::plan
