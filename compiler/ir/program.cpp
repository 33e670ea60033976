#include "compiler/ir/program.hpp"

namespace gk::ir {

std::vector<RegionId> Region::children() const {
    std::vector<RegionId> found;
    for (const Step& step : steps) {
        if (const auto* scope = std::get_if<Scope>(&step)) found.push_back(scope->body);
    }
    if (const auto* branch = ends_with<Branch>())
        found.insert(found.end(), {branch->yes, branch->no});
    if (const auto* loop = ends_with<Loop>()) found.push_back(loop->body);
    return found;
}

bool Program::is_within(RegionId inner, RegionId outer) const {
    std::optional<RegionId> at = inner;
    while (at && *at != outer) at = regions[*at].parent;
    return at.has_value();
}

std::vector<RegionId> Program::nest_of(RegionId outer) const {
    std::vector<RegionId> nest{outer};
    for (std::size_t next = 0; next < nest.size(); ++next) {
        for (const RegionId child : regions[nest[next]].children()) nest.push_back(child);
    }
    return nest;
}

const Region::Loop* Program::loop_of(RegionId body) const {
    const std::optional<RegionId> parent = regions[body].parent;
    const auto* loop = parent ? regions[*parent].ends_with<Region::Loop>() : nullptr;
    return loop != nullptr && loop->body == body ? loop : nullptr;
}

}  // namespace gk::ir
