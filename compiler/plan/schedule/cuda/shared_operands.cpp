#include "compiler/plan/schedule/cuda/shared_operands.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/ir/nest.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

class Finder {
public:
    explicit Finder(const Work& work)
        : work_(work),
          kernel_(work.kernel),
          dependence_(dependence_of(kernel_)),
          live_(live_values(kernel_)) {}

    std::optional<SharedOperands> find() && {
        for (const ValueId id : live_) {
            if (kernel_.values[id].kind == ValueKind::nest && is_of_pairs(id) && !add_nest(id))
                return std::nullopt;
        }
        std::set<ValueId> seen;
        for (const ValueId id : live_) {
            const Value& value = kernel_.values[id];
            // It would fill the same tiles, perhaps where only some threads come.
            if (value.kind == ValueKind::nest && !is_of_pairs(id) &&
                nests_.contains(NestParts(value).position))
                return std::nullopt;
            if (!is_of_pairs(id)) continue;
            if (value.kind == ValueKind::load && nest_around(id) != nullptr) return std::nullopt;
            for (const ValueId operand : value.operands) {
                if (seen.insert(operand).second) add_if_shared(operand);
            }
        }
        if (found_.all.empty()) return std::nullopt;
        return std::move(found_);
    }

private:
    [[nodiscard]] bool varies_with(ValueId id, const Axis& axis) const {
        return has(dependence_[id].axes, axis);
    }
    [[nodiscard]] bool is_of_rows(ValueId id) const {
        return varies_with(id, kernel_.parallel.back());
    }
    [[nodiscard]] bool is_of_points(ValueId id) const { return varies_with(id, kernel_.inner[0]); }
    [[nodiscard]] bool is_of_pairs(ValueId id) const { return is_of_rows(id) && is_of_points(id); }

    /// Returns false for one that is not within exactly one other, or around it.
    bool add_nest(ValueId id) {
        const NestParts nest(kernel_.values[id]);
        for (const ValueId part : nest.identity)
            found_.pair_bytes += std::max(size_of(kernel_.values[part].dtype), word_bytes);
        const std::vector<ValueId>& around = dependence_[id].variables;
        if (around.size() == 1) {
            const NestedRuns runs{around[0], nest.position};
            nests_[runs.run] = nests_[runs.point] = runs;
            return true;
        }
        return around.empty() && nests_.contains(nest.position);
    }

    /// Null unless the value changes from point to point of a nest, and with no other variable.
    [[nodiscard]] const NestedRuns* nest_around(ValueId id) const {
        const std::vector<ValueId>& variables = dependence_[id].variables;
        const auto nest = variables.empty() ? nests_.end() : nests_.find(variables[0]);
        if (nest == nests_.end()) return nullptr;
        const auto [run, point] = nest->second;
        return variables == Values{std::min(run, point), std::max(run, point)} ? &nest->second
                                                                               : nullptr;
    }

    void add_if_shared(ValueId id) {
        const NestedRuns* const nest = nest_around(id);
        const Value& value = kernel_.values[id];
        if (nest == nullptr || is_of_rows(id) == is_of_points(id) || value.kind == ValueKind::loop)
            return;
        const Values needed = needed_for(kernel_, std::span(&id, 1));
        const Axis& axis = is_of_rows(id) ? kernel_.parallel.back() : kernel_.inner[0];
        bool has_load = false;
        bool runs_across = true;
        for (const Access& access : work_.accesses.all) {
            if (access.is_store || nest_around(access.offset) == nullptr ||
                !varies_with(access.offset, axis) ||
                !std::ranges::binary_search(needed, access.offset))
                continue;
            has_load = true;
            runs_across = runs_across && access.runs_along(axis);
        }
        if (has_load) found_.all.push_back({id, *nest, is_of_rows(id), runs_across});
    }

    const Work& work_;
    const Kernel& kernel_;
    std::vector<Dependence> dependence_;
    Values live_;
    std::map<ValueId, NestedRuns> nests_;  ///< by each of their positions
    SharedOperands found_;
};

}  // namespace

std::optional<SharedOperands> shared_operands(const Work& work) { return Finder(work).find(); }

}  // namespace gk::plan::cuda
