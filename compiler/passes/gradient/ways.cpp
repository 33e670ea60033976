#include "compiler/passes/gradient/ways.hpp"

#include <utility>

namespace gk::passes {

using namespace ir;

Ways::Ways(const Program& program, RegionId region, std::set<RegionId> not_left)
    : not_left_(std::move(not_left)) {
    follow(program, region);
}

bool Ways::follow(const Program& program, RegionId id) {
    const Region& region = program.regions[id];
    bool leads_on = false;
    if (const auto* branch = region.ends_with<Region::Branch>()) {
        leads_on = follow(program, branch->yes);
        leads_on = follow(program, branch->no) || leads_on;
    } else if (const auto* loop = region.ends_with<Region::Loop>()) {
        leads_on = follow(program, loop->body);
    } else if (const auto* leave = region.ends_with<Region::Leave>()) {
        leads_on = may_leave(leave->body);
    }
    for (std::size_t i = region.steps.size(); i-- > 0;) {
        const auto* scope = std::get_if<Region::Scope>(&region.steps[i]);
        if (scope == nullptr) continue;
        if (!leads_on) not_left_.insert(scope->body);
        leads_on = follow(program, scope->body);
    }
    if (!leads_on) not_entered_.insert(id);
    return leads_on;
}

std::set<RegionId> regions_around(const Program& program, RegionId region) {
    std::set<RegionId> around;
    for (auto at = program.regions[region].parent; at; at = program.regions[*at].parent)
        around.insert(*at);
    return around;
}

}  // namespace gk::passes
