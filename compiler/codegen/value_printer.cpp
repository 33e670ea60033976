#include "compiler/codegen/value_printer.hpp"

#include <algorithm>
#include <stdexcept>

namespace gk::codegen {

using namespace ir;

ValuePrinter::ValuePrinter(const plan::Launch& launch)
    : launch_(launch),
      values_(launch.kernel.values),
      dependence_(dependence_of(launch.kernel)),
      arguments_(argument_names(launch.arguments)),
      names_(values_.size()) {
    for (ValueId id = 0; id < values_.size(); ++id) {
        const Value& value = values_[id];
        if (value.kind == ValueKind::constant) names_[id] = literal({value.dtype, value.immediate});
        if (is_half(value.dtype)) headers.insert("half.cuh");
        for (std::size_t i = 0; value.kind == ValueKind::argument && i < arguments_.size(); ++i) {
            const plan::Argument& passed = launch.arguments[i];
            if (passed.kind == plan::Argument::Kind::scalar && passed.id == value.immediate &&
                passed.dtype == value.dtype)
                names_[id] = arguments_[i];
        }
    }
}

std::string_view ValuePrinter::type_of(ValueId id) { return name_of(values_[id].dtype); }

std::string ValuePrinter::buffer(BufferId id) const {
    if (const auto bound = pointers_.find(id); bound != pointers_.end()) return bound->second;
    const auto is_it = [&](const plan::Argument& passed) {
        return passed.kind == plan::Argument::Kind::buffer && passed.id == id;
    };
    return arguments_.at(std::ranges::find_if(launch_.arguments, is_it) -
                         launch_.arguments.begin());
}

void ValuePrinter::set(ValueId id, std::string text) {
    history_.push_back({id, std::exchange(names_[id], std::move(text))});
}

void ValuePrinter::forget_since(std::size_t mark) {
    for (; history_.size() > mark; history_.pop_back())
        names_[history_.back().id] = std::move(history_.back().name);
}

void ValuePrinter::bind(Ids ids, const Names& texts) {
    for (std::size_t i = 0; i < ids.size(); ++i) set(ids[i], texts[i]);
}

void ValuePrinter::bind(const Axis& axis, const std::string& text) {
    for (ValueId id = 0; id < values_.size(); ++id) {
        if (values_[id].kind == ValueKind::axis && values_[id].immediate == axis.id) set(id, text);
    }
}

void ValuePrinter::bind_folded(std::size_t fold, const Names& state) {
    for (ValueId id = 0; id < values_.size(); ++id) {
        if (values_[id].kind == ValueKind::folded && fold_index(values_[id]) == fold)
            set(id, state[fold_part(values_[id])]);
    }
}

std::vector<ValueId> ValuePrinter::printable(Ids roots) const {
    std::vector<ValueId> wanted =
        needed_for(launch_.kernel, roots, [&](ValueId id) { return is_known(id); });
    std::vector<bool> blocked(values_.size());
    std::erase_if(wanted, [&](ValueId id) {
        const Value& value = values_[id];
        const bool is_blocked =
            value.kind == ValueKind::axis || value.kind == ValueKind::folded ||
            std::ranges::any_of(value.operands, [&](ValueId operand) { return blocked[operand]; });
        blocked[id] = is_blocked;
        // What depends on a loop's variables is printed inside that loop.
        return is_blocked || !std::ranges::all_of(dependence_[id].variables, [&](ValueId variable) {
                   return is_known(variable);
               });
    });
    return wanted;
}

void ValuePrinter::hoist(Ids roots) {
    for (const ValueId id : printable(roots)) define(id);
}

void ValuePrinter::hoist_loads(Ids roots) {
    std::vector<ValueId> loads = printable(roots);
    std::erase_if(loads, [&](ValueId id) { return values_[id].kind != ValueKind::load; });
    hoist(loads);
}

Names ValuePrinter::known(Ids ids) const {
    Names texts;
    texts.reserve(ids.size());
    for (const ValueId id : ids) {
        if (!is_known(id))
            throw std::logic_error("a kernel's value is used where it cannot be computed");
        texts.push_back(names_[id]);
    }
    return texts;
}

Names ValuePrinter::names(Ids ids) {
    hoist(ids);
    return known(ids);
}

/// Partial sums may leave 32 bits where quotients cancel, so they are unsigned. The shift comes
/// last and signed, where a load can take it in as its immediate offset.
std::string ValuePrinter::affine(const Value& value) const {
    const Names texts = known(value.operands);
    const bool may_wrap = value.dtype == DType::i32 && texts.size() > 3;
    std::string sum;
    for (std::size_t i = 1; i < texts.size(); i += 2) {
        const bool is_unit = values_[value.operands[i]].kind == ValueKind::constant &&
                             values_[value.operands[i]].immediate == 1;
        sum += fmt::format("{}{}{}", i > 1 ? " + " : "",
                           may_wrap ? "u32(" + texts[i + 1] + ")" : texts[i + 1],
                           is_unit ? "" : " * " + texts[i]);
    }
    if (may_wrap) sum = "i32(" + sum + ")";
    return values_[value.operands[0]].immediate == 0 ? sum : sum + " + " + texts[0];
}

std::string ValuePrinter::load(const Value& value, const std::string& offset) {
    const auto* cuda = std::get_if<plan::CudaSchedule>(&launch_.schedule);
    const bool is_wide = cuda && std::ranges::count(cuda->fetched_widely, value.immediate) > 0;
    if (value.lanes == 1 && value.dtype == DType::boolean) {
        // A host's true may be any byte but 0.
        const std::string byte =
            fmt::format("reinterpret_cast<const u8*>({}) + {}", buffer(value.immediate), offset);
        if (is_wide) headers.insert("wide_fetch.cuh");
        return fmt::format("{}({}) != 0", is_wide ? "fetch_widely" : "*", byte);
    }
    if (value.lanes == 1 && !is_wide) return fmt::format("{}[{}]", buffer(value.immediate), offset);
    headers.insert(is_wide ? "wide_fetch.cuh" : "vector.cuh");
    std::string place = fmt::format("{} + {}", buffer(value.immediate), offset);
    if (value.lanes > 1)
        place = fmt::format("reinterpret_cast<const Run<{}>*>({})",
                            value.lanes * size_of(value.dtype), place);
    return is_wide ? fmt::format("fetch_widely({})", place) : "*" + place;
}

std::string ValuePrinter::expression(const Value& value) {
    if (value.kind == ValueKind::affine) return affine(value);
    const Names operands = known(value.operands);
    const std::string_view type = name_of(value.dtype);
    switch (value.kind) {
        case ValueKind::load: return load(value, operands[0]);
        case ValueKind::position:
            headers.insert("fault.cuh");
            return fmt::format("{}(position<{}>({}, fault_record, fault_tag + {}))", type,
                               value.immediate % 2 != 0, comma_separated(operands),
                               value.immediate / 2);
        default: break;
    }
    const Value& first = values_[value.operands[0]];
    if (value.op == Op::cast && value.dtype == DType::f32 && first.dtype == DType::bf16 &&
        first.kind == ValueKind::lane) {
        headers.insert("half_pairs.cuh");
        return fmt::format("widen_bf16_lane({}, {})", names_[first.operands[0]], first.immediate);
    }
    return operation(value, values_[value.operands.back()].dtype, operands, headers);
}

void ValuePrinter::define(ValueId id) {
    const Value& value = values_[id];
    switch (value.kind) {
        case ValueKind::loop: define_loop(id); return;
        case ValueKind::checked: set(id, names_[value.operands[0]]); return;
        case ValueKind::result:
            set(id, fmt::format("{}_{}", names_[value.operands[0]], value.immediate));
            return;
        case ValueKind::lane:
            set(id, fmt::format("lane<{}>({}, {})", type_of(id), names_[value.operands[0]],
                                value.immediate));
            return;
        default: break;
    }
    std::string text = expression(value);
    if (text.find_first_of(" ([-!") != std::string::npos) {
        std::string name = 'v' + std::to_string(declared_++);
        out.line("const {} {} = {};", value.lanes > 1 ? "auto" : type_of(id), name, text);
        text = std::move(name);
    }
    set(id, std::move(text));
}

int ValuePrinter::passes_in_a_row(ValueId loop) const {
    // Looking for a request to stop takes three instructions, which this many values make light of.
    constexpr std::size_t values_in_a_row = 128;
    constexpr std::size_t most_passes = 8;
    const std::vector<ValueId> body =
        needed_for(launch_.kernel, LoopParts(values_[loop].operands).next,
                   [&](ValueId id) { return is_known(id); });
    const bool has_inner_loop =
        std::ranges::any_of(body, [&](ValueId id) { return values_[id].kind == ValueKind::loop; });
    if (has_inner_loop) return 1;
    return static_cast<int>(
        std::clamp<std::size_t>(values_in_a_row / (body.size() + 1), 1, most_passes));
}

void ValuePrinter::define_loop(ValueId id) {
    const LoopParts loop(values_[id].operands);
    const std::string stem = fmt::format("v{}", declared_++);
    Names variables;
    for (const ValueId initial : loop.initial) {
        variables.push_back(fmt::format("{}_{}", stem, variables.size()));
        out.line("{} {} = {};", type_of(initial), variables.back(), names_[initial]);
    }
    {
        const Scope inside(*this);
        bind(loop.variables, variables);
        const bool is_stoppable = values_[id].immediate != 0;
        const bool on_gpu = std::holds_alternative<plan::CudaSchedule>(launch_.schedule);
        if (is_stoppable && on_gpu) {
            // A user's loop has a variable for its condition, which can be read twice.
            out.open("while ({} && !must_stop(passes, fault_record))", name(loop.condition));
            out.line("#pragma unroll");
            out.open("for (int pass = 0; pass < {}; ++pass)", passes_in_a_row(id));
        } else {
            out.open("while (true)");
            if (is_stoppable) out.line("if (stop.must_stop(1)) return;");
        }
        out.line("if (!{}) break;", name(loop.condition));
        const Names next = names(loop.next);
        // A next value may be another variable, so all are read before any is written.
        for (std::size_t i = 0; i < next.size(); ++i)
            out.line("const auto {}_next = {};", variables[i], next[i]);
        for (const std::string& variable : variables) out.line("{0} = {0}_next;", variable);
        out.close();
        if (is_stoppable && on_gpu) out.close();
    }
    set(id, stem);
}

Names ValuePrinter::merge(const Fold& fold, Ids merged, const Names& earlier, const Names& later) {
    const Scope inside(*this);
    bind(fold.earlier, earlier);
    bind(fold.later, later);
    return names(merged);
}

void ValuePrinter::print_store(const Sink& sink, const std::string& place) {
    std::vector<ValueId> unrounded;
    for (const ValueId id : sink.values) {
        const Value& value = values_[id];
        if (is_half(value.dtype) && value.kind == ValueKind::apply && value.op == Op::cast &&
            values_[value.operands[0]].dtype == DType::f32) {
            unrounded.push_back(value.operands[0]);
        }
    }
    const bool in_pairs = unrounded.size() == sink.values.size();
    headers.insert(in_pairs ? "half_pairs.cuh" : "vector.cuh");
    out.line("{}({}, {{{}}});", in_pairs ? "store_rounded" : "store_run", place,
             comma_separated(names(in_pairs ? unrounded : sink.values)));
}

void ValuePrinter::print(const Sink& sink, std::string pointer) {
    hoist(operands_of(sink));
    if (sink.guard) out.open("if ({})", name(*sink.guard));
    if (sink.kind != Sink::Kind::fault && pointer.empty()) pointer = buffer(sink.buffer);
    if (sink.kind == Sink::Kind::fault) {
        headers.insert("fault.cuh");
        out.line("report(fault_record, fault_tag + {}, 0, 0);", sink.site);
    } else if (sink.combiner != Combiner::replace) {
        headers.insert("scatter.cuh");
        const std::string_view merge = sink.combiner == Combiner::sum       ? "sum"
                                       : sink.combiner == Combiner::minimum ? "minimum"
                                                                            : "maximum";
        out.line("scatter_{}({} + {}, decltype(+*{})({}));", merge, pointer, name(sink.offset),
                 pointer, name(sink.values[0]));
    } else if (sink.values.size() == 1) {
        out.line("{}[{}] = {};", pointer, name(sink.offset), name(sink.values[0]));
    } else {
        print_store(sink, fmt::format("{} + {}", pointer, name(sink.offset)));
    }
    if (sink.guard) out.close();
}

Pass ValuePrinter::sinks(Sink::When when) const {
    Pass pass;
    for (const Sink& sink : launch_.kernel.sinks) {
        if (sink.when != when) continue;
        pass.sinks.push_back(&sink);
        std::ranges::copy(operands_of(sink), std::back_inserter(pass.values));
    }
    return pass;
}

std::vector<Pass> ValuePrinter::passes() const {
    const std::vector<Fold>& folds = launch_.kernel.folds;
    std::vector<Pass> passes;
    const auto pass_for = [&](const std::vector<ValueId>& values) -> Pass& {
        const std::size_t stage =
            !folds.empty() && folds[0].is_scan ? 0 : stage_of(values, dependence_);
        passes.resize(std::max(passes.size(), stage + 1));
        std::ranges::copy(values, std::back_inserter(passes[stage].values));
        return passes[stage];
    };
    for (std::size_t i = 0; i < folds.size(); ++i) pass_for(folds[i].inputs).folds.push_back(i);
    for (const Sink* sink : sinks(Sink::When::each_point).sinks)
        pass_for(operands_of(*sink)).sinks.push_back(sink);
    return passes;
}

}  // namespace gk::codegen
