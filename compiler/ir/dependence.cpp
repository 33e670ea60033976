#include "compiler/ir/dependence.hpp"

#include <algorithm>

#include "compiler/ir/nest.hpp"

namespace gk::ir {

AxisSet axis_set(std::span<const Axis> axes) {
    AxisSet set = 0;
    for (const Axis& axis : axes) set |= AxisSet{1} << axis.id;
    return set;
}

void extend_dependence(const Kernel& kernel, std::vector<Dependence>& known) {
    for (ValueId id = known.size(); id < kernel.values.size(); ++id) {
        const Value& value = kernel.values[id];
        Dependence own;
        for (const ValueId operand : value.operands) {
            own.axes |= known[operand].axes;
            own.pass = std::max(own.pass, known[operand].pass);
            own.variables.insert(own.variables.end(), known[operand].variables.begin(),
                                 known[operand].variables.end());
        }
        std::ranges::sort(own.variables);
        own.variables.erase(std::unique(own.variables.begin(), own.variables.end()),
                            own.variables.end());
        if (value.kind == ValueKind::axis) own.axes = AxisSet{1} << value.immediate;
        if (value.kind == ValueKind::variable) own.variables = {id};
        if (value.kind == ValueKind::loop) {
            for (const ValueId variable : LoopParts(value.operands).variables)
                std::erase(own.variables, variable);
        }
        if (value.kind == ValueKind::nest) {
            const NestParts nest(value);
            std::erase_if(own.variables, [&](ValueId variable) {
                return variable == nest.position ||
                       std::ranges::count(nest.earlier, variable) > 0 ||
                       std::ranges::count(nest.later, variable) > 0;
            });
        }
        if (value.kind == ValueKind::folded) {
            const AxisSet inner = axis_set(kernel.inner);
            own.axes =
                kernel.folds[fold_index(value)].is_scan ? own.axes | inner : own.axes & ~inner;
            ++own.pass;
        }
        known.push_back(std::move(own));
    }
}

std::vector<Dependence> dependence_of(const Kernel& kernel) {
    std::vector<Dependence> dependence;
    extend_dependence(kernel, dependence);
    return dependence;
}

int pass_of(std::span<const ValueId> values, std::span<const Dependence> dependence) {
    int pass = 0;
    for (const ValueId value : values) pass = std::max(pass, dependence[value].pass);
    return pass;
}

std::vector<ValueId> operands_of(const Sink& sink) {
    std::vector<ValueId> operands = sink.values;
    if (sink.kind != Sink::Kind::fault) operands.push_back(sink.offset);
    if (sink.guard) operands.push_back(*sink.guard);
    return operands;
}

std::vector<ValueId> needed_for(const Kernel& kernel, std::span<const ValueId> roots,
                                const std::function<bool(ValueId)>& is_given) {
    std::vector<bool> seen(kernel.values.size());
    std::vector<ValueId> needed;
    const auto need = [&](ValueId id) {
        if (seen[id]) return;
        seen[id] = true;
        if (!is_given || !is_given(id)) needed.push_back(id);
    };
    std::ranges::for_each(roots, need);
    for (std::size_t next = 0; next < needed.size();) {
        const Value& value = kernel.values[needed[next++]];
        if (value.kind != ValueKind::folded) std::ranges::for_each(value.operands, need);
    }
    std::ranges::sort(needed);
    return needed;
}

std::vector<ValueId> live_values(const Kernel& kernel, std::vector<ValueId> more) {
    const auto add = [&](const std::vector<ValueId>& values) {
        more.insert(more.end(), values.begin(), values.end());
    };
    for (const Fold& fold : kernel.folds) {
        for (const auto* part :
             {&fold.inputs, &fold.identity, &fold.combined, &fold.appended, &fold.leftover})
            add(*part);
    }
    for (const Sink& sink : kernel.sinks) add(operands_of(sink));
    return needed_for(kernel, more);
}

}  // namespace gk::ir
