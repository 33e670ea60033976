#include "runtime/jit/plan_cache.hpp"

#include <fmt/core.h>

#include "compiler/driver/fingerprint.hpp"

namespace gk::jit {
namespace {

/// For one segment. A miss reads them all, which takes about as long as one of them took to make.
constexpr std::size_t most_places = 8;

}  // namespace

PlanCache::PlanCache(cache::Key program, const runtime::PlanSource::Request& request)
    : cache_(request.device.cache()), inputs_(request.inputs) {
    const std::optional<std::string> limits = driver::fingerprint(request.device.limits());
    if (limits && !cache_.options().directory.empty())
        segment_ = fmt::format("{} {} {} {}", program.high, program.low, request.segment, *limits);
}

cache::Key PlanCache::key_of(std::size_t place) const {
    return cache::Key::of(fmt::format("{} {}", place, segment_));
}

std::optional<executable::CachedPlan> PlanCache::find() {
    if (segment_.empty()) return std::nullopt;
    for (; taken_places_ < most_places; ++taken_places_) {
        const std::optional<std::string> bytes = cache_.read_plan(key_of(taken_places_));
        if (!bytes) break;
        executable::CachedPlan cached = executable::decode_cached_plan(*bytes);
        std::vector<std::uint64_t> values = cached.plan.tape.initial_values();
        if (cached.plan.tape.replay(inputs_, values)) return cached;
    }
    return std::nullopt;
}

void PlanCache::keep(const executable::CachedPlan& plan) const {
    if (segment_.empty()) return;
    std::string bytes = executable::encode(plan);
    const std::size_t place =
        taken_places_ < most_places ? taken_places_ : cache::Key::of(bytes).low % most_places;
    cache_.write_plan(key_of(place), std::move(bytes));
}

}  // namespace gk::jit
