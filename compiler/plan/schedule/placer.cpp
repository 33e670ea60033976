#include "compiler/plan/schedule/placer.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include "compiler/ir/nest.hpp"
#include "compiler/ir/verify.hpp"
#include "compiler/plan/schedule/tuning.hpp"
#include "support/setting.hpp"

namespace gk::plan {
namespace {

using ir::DType;
using ir::Sink;
using ir::Value;
using ir::ValueId;
using ir::ValueKind;
using ir::Values;
using program::Jump;
using program::Machine;

/// The `f32` values that a run of halves is rounded from, or else the run itself.
Values before_rounding(const ir::Kernel& kernel, const Values& run) {
    Values unrounded;
    for (const ValueId id : run) {
        const Value& value = kernel.values[id];
        if (is_half(value.dtype) && !is_eight_bit_float(value.dtype) &&
            value.kind == ValueKind::apply && value.op == ir::Op::cast &&
            kernel.values[value.operands[0]].dtype == DType::f32)
            unrounded.push_back(value.operands[0]);
    }
    return run.size() > 1 && unrounded.size() == run.size() ? unrounded : run;
}

}  // namespace

Placer::Placer(const ir::Kernel& kernel, const Launch& launch, const Target& target)
    : Builder(target.limits.kind == DeviceLimits::Kind::cuda ? Machine::gpu : Machine::cpu),
      kernel(kernel),
      dependence_(dependence_of(kernel)),
      meanings_(kernel.values.size()) {
    ir::verify(kernel);
    routine.threads = launch.threads;
    routine.is_indirect = launch.indirect || routine.machine == Machine::cpu;
    add_parameters(launch.arguments);
    for (ValueId id = 0; id < kernel.values.size(); ++id) {
        const Value& value = kernel.values[id];
        if (value.kind == ValueKind::constant)
            meanings_[id] = literal({value.dtype, value.immediate});
    }
}

/// They are named by their order alone, so that equal kernels have equal code.
void Placer::add_parameters(std::span<const Argument> arguments) {
    using enum Argument::Kind;
    std::map<std::string, int> counts;
    const auto numbered = [&](const std::string& stem) {
        return stem + std::to_string(counts[stem]++);
    };
    const auto pass = [&](auto parameter) {
        routine.parameters.emplace_back(parameter);
        return parameter;
    };
    const auto pass_array = [&](std::string name, DType type, bool is_writable) {
        return pass(array({std::move(name), program::Array::Kind::parameter, {type}, is_writable}));
    };
    std::map<std::pair<std::uint64_t, DType>, Expression> scalars;
    for (const auto& [kind, id, dtype, written] : arguments) {
        switch (kind) {
            case scalar: scalars[{id, dtype}] = pass(local(numbered("arg"), {dtype})); break;
            case buffer:
                arrays_[id] = pass_array(numbered(written ? "out" : "in"), dtype, written);
                break;
            case counters: counters_ = pass_array("counters", DType::u32, true); break;
            case fault_record:
                routine.faults = {.record = pass_array("fault_record", DType::u64, true)};
                break;
            case fault_tag: routine.faults->tag = pass(local("fault_tag", {DType::u64})); break;
            case first_block: first_block_ = pass(local("first_block", {DType::u64})); break;
        }
    }
    for (ValueId id = 0; id < kernel.values.size(); ++id) {
        const Value& value = kernel.values[id];
        if (value.kind != ValueKind::argument) continue;
        if (const auto passed = scalars.find({value.immediate, value.dtype});
            passed != scalars.end())
            meanings_[id] = passed->second;
    }
}

void Placer::set(ValueId id, Expression meaning) {
    history_.push_back({id, std::exchange(meanings_[id], meaning)});
}

void Placer::set(Ids ids, const Expressions& meanings) {
    for (std::size_t i = 0; i < ids.size(); ++i) set(ids[i], meanings[i]);
}

void Placer::forget_since(std::size_t mark) {
    for (; history_.size() > mark; history_.pop_back())
        meanings_[history_.back().id] = history_.back().meaning;
}

program::Block Placer::nest(const Body& body) {
    const std::size_t mark = history_.size();
    program::Block block = Builder::nest(body);
    forget_since(mark);
    return block;
}

void Placer::bind(const ir::Axis& axis, Expression coordinate) {
    for (ValueId id = 0; id < kernel.values.size(); ++id) {
        const Value& value = kernel.values[id];
        if (value.kind == ValueKind::axis && value.immediate == axis.id) set(id, coordinate);
    }
}

void Placer::bind_folded(std::size_t fold, const Expressions& state) {
    for (ValueId id = 0; id < kernel.values.size(); ++id) {
        const Value& value = kernel.values[id];
        if (value.kind == ValueKind::folded && fold_index(value) == fold)
            set(id, state[fold_part(value)]);
    }
}

Values Placer::placeable(Ids roots) const {
    const auto known = [&](ValueId id) { return is_known(id); };
    if (std::ranges::all_of(roots, known)) return {};
    Values wanted = needed_for(kernel, roots, known);
    std::vector<bool> blocked(kernel.values.size());
    std::erase_if(wanted, [&](ValueId id) {
        const Value& value = kernel.values[id];
        const bool is_blocked =
            value.kind == ValueKind::axis || value.kind == ValueKind::folded ||
            value.kind == ValueKind::given ||
            std::ranges::any_of(value.operands, [&](ValueId operand) { return blocked[operand]; });
        blocked[id] = is_blocked;
        // What depends on a loop's variables is defined inside that loop.
        return is_blocked || !std::ranges::all_of(dependence_[id].variables, known);
    });
    return wanted;
}

bool Placer::needs_any(ValueId id, const std::vector<bool>& marked) const {
    const Value& value = kernel.values[id];
    // The body of a loop or a nest is not defined by itself, so it carries no marks.
    const Values needed =
        value.kind == ValueKind::loop || value.kind == ValueKind::nest
            ? needed_for(kernel, value.operands, [&](ValueId other) { return is_known(other); })
            : Values();
    const auto is_marked = [&](ValueId other) { return marked[other]; };
    return std::ranges::any_of(value.operands, is_marked) || std::ranges::any_of(needed, is_marked);
}

void Placer::hoist(Ids roots) {
    // Nests wait for all that does not need them, so that as many as can share a loop.
    for (Values waiting = placeable(roots); !waiting.empty();) {
        Values nests;
        std::vector<bool> waits(kernel.values.size());
        std::erase_if(waiting, [&](ValueId id) {
            if (is_known(id)) return true;
            const Value& value = kernel.values[id];
            waits[id] = needs_any(id, waits);
            if (waits[id]) return false;
            waits[id] = value.kind == ValueKind::nest;
            if (waits[id]) {
                nests.push_back(id);
            } else {
                set(id, define(id));
            }
            return !waits[id];
        });
        if (!nests.empty()) define_nests(std::move(nests));
    }
}

void Placer::hoist_loads(Ids roots) {
    Values loads = placeable(roots);
    std::erase_if(loads, [&](ValueId id) { return kernel.values[id].kind != ValueKind::load; });
    hoist(loads);
}

Expressions Placer::known(Ids ids) const {
    Expressions meanings;
    meanings.reserve(ids.size());
    for (const ValueId id : ids) {
        if (!is_known(id))
            throw std::logic_error("a kernel's value is used where it cannot be computed");
        meanings.push_back(*meanings_[id]);
    }
    return meanings;
}

Expressions Placer::place(Ids ids) {
    hoist(ids);
    return known(ids);
}

Expression Placer::define(ValueId id) {
    const Setting at(site, kernel.site_of(id));
    const Value& value = kernel.values[id];
    if (value.kind == ValueKind::loop) return define_loop(id);
    Expressions operands = known(value.operands);
    const program::Type type{value.dtype, value.lanes};
    const auto named = [&](auto form) { return let("v", make(type, std::move(form))); };
    switch (value.kind) {
        case ValueKind::apply:
            return named(program::Apply{value.op, std::move(operands), value.math});
        case ValueKind::affine: {
            program::Sum sum{.shift = operands[0]};
            for (std::size_t i = 1; i < operands.size(); i += 2)
                sum.products.push_back({.term = operands[i + 1], .factor = operands[i]});
            return named(std::move(sum));
        }
        case ValueKind::confined:
            return let("v", confined(operands[0], operands[1],
                                     static_cast<ir::Confinement>(value.immediate)));
        case ValueKind::load:
            return named(program::Load{array_of(value.immediate), operands[0],
                                       std::ranges::count(fetched_widely, value.immediate) > 0,
                                       is_last_use(array_of(value.immediate), value.lanes)});
        case ValueKind::position:
            return named(program::Position{operands[0], operands[1], operands[2],
                                           value.immediate % 2 != 0,
                                           static_cast<std::uint32_t>(value.immediate / 2)});
        case ValueKind::lane:
            return make(type, program::Lane{operands[0], static_cast<int>(value.immediate)});
        case ValueKind::after: return operands[0];
        case ValueKind::result: return loop_variables_.at(value.operands[0])[value.immediate];
        case ValueKind::constant:
        case ValueKind::argument:
        case ValueKind::axis:
        case ValueKind::variable:
        case ValueKind::given:
        case ValueKind::loop:
        case ValueKind::nest:
        case ValueKind::folded: break;
    }
    throw std::logic_error("a kernel's value is neither bound nor passed");
}

Expression Placer::confined(Expression x, Expression size, ir::Confinement how) {
    using enum program::Count::Op;
    const Expression zero = number(0, kernel.index_type);
    const Expression last = count(size, subtract, number(1, kernel.index_type));
    const auto unless_outside = [&](Expression below, Expression above) {
        const auto choose = [&](Expression bound, Expression less, Expression otherwise) {
            return make(
                type(x),
                program::Apply{ir::Op::select, {apply(ir::Op::less, {x, bound}), less, otherwise}});
        };
        return choose(zero, below, choose(size, x, above));
    };
    switch (how) {
        case ir::Confinement::any: {
            const ir::DType bits =
                kernel.index_type == ir::DType::i32 ? ir::DType::u32 : ir::DType::u64;
            return cast(apply(ir::Op::minimum, {cast(x, bits), cast(last, bits)}),
                        kernel.index_type);
        }
        case ir::Confinement::nearest: break;
        case ir::Confinement::reflected:
            return unless_outside(count(zero, subtract, x),
                                  count(count(last, subtract, x), add, last));
        case ir::Confinement::wrapped:
            return unless_outside(count(x, add, size), count(x, subtract, size));
    }
    return apply(ir::Op::minimum, {apply(ir::Op::maximum, {x, zero}), last});
}

int Placer::passes_in_a_row(ValueId loop) const {
    const Values body = needed_for(kernel, ir::LoopParts(kernel.values[loop].operands).next,
                                   [&](ValueId id) { return is_known(id); });
    const auto is_loop = [&](ValueId id) { return kernel.values[id].kind == ValueKind::loop; };
    if (std::ranges::any_of(body, is_loop)) return 1;
    return std::clamp(StopCounting::values_between_counts / static_cast<int>(body.size() + 1), 1,
                      StopCounting::most_passes);
}

/// Only `result` uses a loop, and that reads its variables, so its own meaning is a mere mark.
Expression Placer::define_loop(ValueId id) {
    const ir::LoopParts loop(kernel.values[id].operands);
    const bool is_stoppable = kernel.values[id].immediate != 0;
    const Expression always = literal(ir::Scalar::of_bool(true));
    const Expression must_stop = make({DType::boolean}, program::MustStop{number(1, DType::i64)});
    Expressions variables;
    for (const Expression initial : known(loop.initial))
        variables.push_back(variable("v", initial));
    const auto one_pass = [&] {
        jump_unless(place(loop.condition), Jump::leave_loop);
        assign(variables, place(loop.next));
    };

    const std::size_t mark = history_.size();
    set(loop.variables, variables);
    if (is_stoppable && routine.machine == Machine::gpu) {
        // A user's loop has a variable for its condition, which can be read twice.
        const program::Both goes_on{place(loop.condition), apply(ir::Op::bit_not, {must_stop})};
        const int passes = passes_in_a_row(id);
        repeat_while(make({DType::boolean}, goes_on), [&] {
            repeat("pass", number(passes, DType::i32), {.unroll = passes},
                   [&](Expression /*pass*/) { one_pass(); });
        });
    } else {
        repeat_while(always, [&] {
            if (is_stoppable) jump_if(must_stop, Jump::leave_routine);
            one_pass();
        });
    }
    forget_since(mark);
    loop_variables_[id] = std::move(variables);
    return always;
}

/// Defines the first, and those others that have its position and count, in one loop.
void Placer::define_nests(Values nests) {
    const Setting at(site, kernel.site_of(nests[0]));
    const ir::NestParts first(kernel.values[nests[0]]);
    std::erase_if(nests, [&](ValueId id) {
        const ir::NestParts nest(kernel.values[id]);
        return nest.position != first.position || nest.count != first.count;
    });
    Values inputs;
    std::vector<Expressions> states;
    for (const ValueId id : nests) {
        const ir::NestParts nest(kernel.values[id]);
        inputs.insert(inputs.end(), nest.inputs.begin(), nest.inputs.end());
        Expressions& state = states.emplace_back();
        for (const Expression part : known(nest.identity)) state.push_back(variable("v", part));
    }
    const Values body = needed_for(kernel, inputs, [&](ValueId id) { return is_known(id); });
    const bool is_innermost = std::ranges::none_of(body, [&](ValueId id) {
        return kernel.values[id].kind == ValueKind::nest ||
               kernel.values[id].kind == ValueKind::loop;
    });
    const bool is_whole_run = kernel.values[first.count].kind == ValueKind::constant &&
                              std::ssize(body) <= Unrolling::whole_run_values;
    const int unroll = !is_innermost  ? 1
                       : is_whole_run ? ir::points_a_tile
                                      : Unrolling::nest_points;
    repeat("k", place(first.count), {.unroll = unroll}, [&](Expression position) {
        set(first.position, position);
        begin_point(first.position);
        if (!is_innermost && routine.machine == Machine::cpu)
            jump_if(make({DType::boolean}, program::MustStop{number(1, DType::i64)}),
                    Jump::leave_routine);
        hoist(inputs);
        for (std::size_t i = 0; i < nests.size(); ++i) {
            const ir::NestParts nest(kernel.values[nests[i]]);
            const std::size_t mark = history_.size();
            set(nest.earlier, states[i]);
            set(nest.later, known(nest.inputs));
            assign(states[i], place(nest.appended));
            forget_since(mark);
        }
    });
    for (std::size_t i = 0; i < nests.size(); ++i) {
        loop_variables_[nests[i]] = std::move(states[i]);
        set(nests[i], literal(ir::Scalar::of_bool(true)));
    }
}

void Placer::assign(const Expressions& variables, Expressions values) {
    for (Expression& value : values) value = let("next", value);
    for (std::size_t i = 0; i < values.size(); ++i) add(program::Assign{variables[i], values[i]});
}

Expressions Placer::merged(const ir::Fold& fold, Ids results, const Expressions& earlier,
                           const Expressions& later) {
    const std::size_t mark = history_.size();
    set(fold.earlier, earlier);
    set(fold.later, later);
    Expressions state = place(results);
    forget_since(mark);
    return state;
}

void Placer::store(ArrayId array, ValueId offset, const Values& values) {
    const Setting at(site, kernel.site_of(values[0]));
    add(program::Store{array, place(offset), place(before_rounding(kernel, values)),
                       is_last_use(array, values.size())});
}

bool Placer::is_last_use(ArrayId array, std::size_t lanes) const {
    return lanes > 1 && std::ranges::any_of(last_used, [&](ir::BufferId buffer) {
               return array_of(buffer) == array;
           });
}

void Placer::add_sink(const Sink& sink) {
    if (sink.kind == Sink::Kind::fault) {
        add(program::ReportFault{sink.site});
        return;
    }
    const ArrayId to = array_of(sink.buffer);
    if (sink.combiner == ir::Combiner::replace) {
        store(to, sink.offset, sink.values);
    } else {
        const Expression offset = place(sink.offset);
        const DType element = routine[to].element.element;
        add(program::Scatter{to, offset, cast(place(sink.values[0]), element), sink.combiner});
    }
}

void Placer::place(const Sink& sink) {
    hoist(operands_of(sink));
    if (sink.guard) {
        when(place(*sink.guard), [&] { add_sink(sink); });
    } else {
        add_sink(sink);
    }
}

void Placer::place_sinks(const Pass& pass) {
    for (const Sink* sink : pass.sinks) place(*sink);
}

Pass Placer::sinks(Sink::When when) const {
    Pass pass;
    for (const Sink& sink : kernel.sinks) {
        if (sink.when != when) continue;
        pass.sinks.push_back(&sink);
        std::ranges::copy(operands_of(sink), std::back_inserter(pass.values));
    }
    return pass;
}

std::vector<Pass> Placer::passes() const {
    const std::vector<ir::Fold>& folds = kernel.folds;
    const bool scans = kernel.scans();
    std::vector<Pass> passes;
    const auto pass_for = [&](const Values& values) -> Pass& {
        const std::size_t number = scans ? 0 : pass_of(values, dependence_);
        passes.resize(std::max(passes.size(), number + 1));
        std::ranges::copy(values, std::back_inserter(passes[number].values));
        return passes[number];
    };
    for (std::size_t i = 0; i < folds.size(); ++i) pass_for(folds[i].inputs).folds.push_back(i);
    for (const Sink* sink : sinks(Sink::When::each_point).sinks)
        pass_for(operands_of(*sink)).sinks.push_back(sink);
    return passes;
}

}  // namespace gk::plan
