#include "compiler/plan/schedule/transfers.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "compiler/ir/dependence.hpp"

namespace gk::plan {
namespace {

using namespace ir;

class TransferCounter {
public:
    TransferCounter(const Kernel& kernel, const Launch& launch, const Target& target)
        : kernel_(kernel), launch_(launch), target_(target), dependence_(dependence_of(kernel)) {}

    std::vector<Transfer> count() && {
        for (const Fold& fold : kernel_.folds) add_loads(fold.inputs);
        for (const Sink& sink : kernel_.sinks) {
            add_loads(operands_of(sink));
            if (sink.kind != Sink::Kind::fault)
                offsets_[{sink.buffer, true, 0}].insert(sink.offset);
        }
        std::vector<Transfer> all;
        std::set<BufferId> counted;
        for (const auto& [use, offsets] : offsets_) {
            const auto [buffer, is_written, pass] = use;
            all.push_back(
                {reached(buffer, offsets).id, target_.plan.buffers[buffer].dtype, is_written});
            counted.insert(buffer);
        }
        for (const Argument& argument : launch_.arguments) {
            if (argument.kind == Argument::Kind::buffer && !counted.contains(argument.id))
                all.push_back(
                    {target_.plan.buffers[argument.id].elements, argument.dtype, argument.written});
        }
        return all;
    }

private:
    void add_loads(const Values& roots) {
        const bool reads_again = !launch_.keeps_rows && !kernel_.folds.empty() && !kernel_.scans();
        for (const ValueId id : needed_for(kernel_, roots)) {
            const Value& value = kernel_.values[id];
            if (value.kind != ValueKind::load) continue;
            const bool is_per_point = (dependence_[id].axes & axis_set(kernel_.inner)) != 0;
            const int pass = reads_again && is_per_point ? pass_of(roots, dependence_) : 0;
            offsets_[{value.immediate, false, pass}].insert(value.operands[0]);
        }
    }

    [[nodiscard]] Size reached(BufferId buffer, const std::set<ValueId>& offsets) const {
        const Size whole = target_.tracer.at(target_.plan.buffers[buffer].elements);
        Size sum = target_.tracer.size(0);
        for (const ValueId offset : offsets) {
            // A loop or a nest may reach any element.
            if (!dependence_[offset].variables.empty()) return whole;
            Size points = target_.tracer.size(1);
            for (const auto* axes : {&kernel_.parallel, &kernel_.inner}) {
                for (const Axis& axis : *axes) {
                    if (has(dependence_[offset].axes, axis))
                        points = points * target_.tracer.at(axis.extent);
                }
            }
            if (points.id == whole.id) return whole;
            sum = sum + points;
        }
        return min(sum, whole);
    }

    const Kernel& kernel_;
    const Launch& launch_;
    const Target& target_;
    std::vector<Dependence> dependence_;
    /// By the buffer, whether it is written, and the pass.
    std::map<std::tuple<BufferId, bool, int>, std::set<ValueId>> offsets_;
};

}  // namespace

std::vector<Transfer> transfers_of(const Kernel& kernel, const Launch& launch,
                                   const Target& target) {
    return TransferCounter(kernel, launch, target).count();
}

}  // namespace gk::plan
