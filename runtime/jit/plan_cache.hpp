// The plans that earlier processes made for one segment on one device, in the cache's folder.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "runtime/executable/cached_plan.hpp"
#include "runtime/executor/executable.hpp"

namespace gk::jit {

class PlanCache {
public:
    /// `program` is the hash of its fingerprint.
    PlanCache(cache::Key program, const runtime::PlanSource::Request& request);

    /// One whose guards admit the request's inputs.
    std::optional<executable::CachedPlan> find();
    /// After `find` has found none.
    void keep(const executable::CachedPlan& plan) const;

private:
    [[nodiscard]] cache::Key key_of(std::size_t place) const;

    cache::ModuleCache& cache_;
    std::span<const ir::InputFacts> inputs_;
    std::string segment_;  ///< what the keys are hashes of; empty if no plan can be cached
    std::size_t taken_places_ = 0;
};

}  // namespace gk::jit
