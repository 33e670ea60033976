#include "runtime/session/dry_run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/scopes.hpp"
#include "compiler/codegen/print.hpp"
#include "compiler/passes/segment.hpp"
#include "compiler/plan/explain.hpp"
#include "compiler/plan/planner.hpp"
#include "dsl/parser.hpp"
#include "runtime/session/sources.hpp"

namespace gk::runtime {
namespace {

using check::Use;

/// What stands in for a size that an annotation only names. Other names get a little more.
constexpr std::int64_t example_size = 4096;

/// The statement depends on something that only a run would show.
struct Unknown {};

class Variables final : public check::Environment {
public:
    /// Nothing for a variable of unknown type, and no slots for one of unknown sizes.
    std::map<std::string, std::optional<Value>, std::less<>> all;

    [[nodiscard]] std::optional<check::Description> describe(std::string_view name) const override {
        const auto found = all.find(name);
        if (found == all.end()) return std::nullopt;
        if (!found->second) throw Unknown{};
        return found->second->description;
    }

    [[nodiscard]] std::uint64_t peek(std::string_view name, std::size_t slot) const override {
        const std::vector<Datum>& slots = all.find(name)->second->slots;
        if (slots.empty()) throw Unknown{};
        return slots[slot].facts.bits;
    }

    [[nodiscard]] std::vector<std::string> names() const override {
        std::vector<std::string> found;
        for (const auto& variable : all) found.push_back(variable.first);
        return found;
    }

    check::Description load(const dsl::Span& /*call*/, const std::string& /*variable*/,
                            const std::string& /*path*/, const check::FilePart& /*part*/) override {
        throw Unknown{};
    }

    /// The program's arguments, if the sizes of all are known.
    [[nodiscard]] std::optional<std::vector<Datum>> arguments_of(
        const check::Checked& checked) const {
        std::vector<Datum> arguments;
        for (const check::Checked::Input& input : checked.inputs) {
            const Value& value = *all.at(input.variable);
            if (value.slots.size() != value.description.slot_count()) return std::nullopt;
            std::ranges::copy(value.slots, std::back_inserter(arguments));
        }
        return arguments;
    }
};

std::vector<ir::InputFacts> starting_facts(const ir::SegmentedProgram& program,
                                           std::span<const Datum> arguments) {
    std::vector<ir::InputFacts> facts(program.slots.size());
    for (std::size_t i = 0; i < arguments.size(); ++i)
        facts[program.arguments[i]] = arguments[i].facts;
    return facts;
}

std::vector<Value> without_sizes(const check::Checked& checked) {
    std::vector<Value> values;
    for (const check::Description& description : checked.results) values.push_back({description});
    return values;
}

/// Blanks each line that has one, and parses again, for as long as that keeps the brackets paired.
std::vector<dsl::Diagnostic> syntax_errors(const dsl::SourcePtr& source) {
    constexpr std::size_t most = 20;
    std::vector<dsl::Diagnostic> errors;
    for (std::string text = source->text(); errors.size() < most;) {
        try {
            dsl::parse(dsl::make_source(source->name(), text));
            break;
        } catch (const dsl::ScriptError& error) {
            const dsl::Span& span = errors.emplace_back(error.diagnostic()).span;
            if (error.kind() != dsl::ErrorKind::syntax || !span) break;
            const std::string_view line = span.source->line(span.line());
            const auto is_paired = [&](const char* pair) {
                return std::ranges::count(line, pair[0]) == std::ranges::count(line, pair[1]);
            };
            if (line.empty() || !is_paired("{}") || !is_paired("()") || !is_paired("[]")) break;
            text.erase(line.data() - span.source->text().data(), line.size());
        }
    }
    return errors;
}

std::vector<ir::InputFacts> inputs_of(const ir::Segment& segment,
                                      const std::vector<ir::InputFacts>& slots) {
    std::vector<ir::InputFacts> inputs;
    for (const ir::Segment::Input& input : segment.inputs) inputs.push_back(slots[input.slot]);
    return inputs;
}

void note_outputs(const ir::SegmentedProgram& program, const ir::Segment& segment,
                  std::vector<ir::InputFacts>& slots) {
    const std::vector<ir::InputFacts> outputs =
        plan::infer_outputs(program, segment, inputs_of(segment, slots));
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const auto [slot, node] = segment.outputs[i];
        slots[slot] = outputs[i];
        if (program.slots[slot].host && !segment.graph[node].host) slots[slot].bits = 1;
    }
}

/// Gives the arguments variables that no script can name.
std::vector<check::CallArgument> pass(const std::vector<std::pair<std::string, Value>>& arguments,
                                      Variables& variables) {
    std::vector<check::CallArgument> given;
    for (const auto& [parameter, value] : arguments) {
        given.push_back({parameter, fmt::format("#{}", given.size())});
        variables.all[given.back().variable] = value;
    }
    return given;
}

class ScriptChecker {
public:
    ScriptChecker(const check::Module& module, ir::MathMode math)
        : request_{module, variables_, math} {}

    std::vector<dsl::Diagnostic> errors;

    /// Notes the error that `work` may end in, unless it is known.
    bool attempt(const std::function<void()>& work) {
        try {
            work();
            return true;
        } catch (const dsl::ScriptError& error) {
            if (std::ranges::count(errors, error.diagnostic().span, &dsl::Diagnostic::span) == 0)
                errors.push_back(error.diagnostic());
            return false;
        } catch (const Unknown&) {
            return false;
        }
    }

    void check(const dsl::Block& block) {
        for (const dsl::Stmt& statement : block)
            std::visit([&](const auto& node) { check(node); }, statement.node);
    }

private:
    /// Only what is sure to run is held to its sizes.
    std::vector<Value> results_of(const check::Checked& checked) const {
        const std::optional<std::vector<Datum>> arguments = variables_.arguments_of(checked);
        return arguments && depth_ == 0 ? describe_results(checked, *arguments)
                                        : without_sizes(checked);
    }

    /// Where loaded data stops the checking of an expression, its names can still be checked.
    bool attempt(const dsl::Expr& expression, const std::function<void()>& work) {
        const std::size_t before = errors.size();
        if (attempt(work)) return true;
        if (errors.size() == before) attempt([&] { check::check_names(request_, expression); });
        return false;
    }

    std::optional<Value> check(const dsl::Expr& expression, Use use) {
        std::optional<Value> value;
        attempt(expression, [&] {
            value = results_of(check::check_expressions(request_, std::array{&expression}, use))[0];
        });
        return value;
    }

    void forget(const std::vector<std::string>& names) {
        for (const std::string& name : names) variables_.all[name] = std::nullopt;
    }

    /// A loop's body sees its own later bindings too.
    void check_nested(const dsl::Block& block, bool repeats) {
        std::vector<std::string> bound;
        check::collect_bindings(block, bound);
        if (repeats) forget(bound);
        ++depth_;
        check(block);
        --depth_;
        forget(bound);
    }

    void check(const dsl::ExprStmt& statement) {
        const auto* call = std::get_if<dsl::Call>(&statement.value.node);
        if (call == nullptr || !check::is_host_call(request_.module, *call)) {
            check(statement.value, Use::print);
            return;
        }
        for (const dsl::Argument& argument : call->arguments) check(*argument.value, Use::compare);
    }

    void check(const dsl::Assign& assignment) {
        if (attempt(assignment.value, [&] {
                const check::Checked checked = check::check_assignment(request_, assignment);
                const std::vector<Value> values = results_of(checked);
                for (std::size_t i = 0; i < values.size(); ++i)
                    variables_.all[checked.targets[i]] = values[i];
            }))
            return;
        std::vector<std::string> targets;
        check::collect_targets(assignment.target, targets);
        forget(targets);
    }

    void check(const dsl::If& choice) {
        for (const dsl::Branch& branch : choice.branches) {
            check(branch.condition, Use::condition);
            check_nested(branch.body, false);
        }
        check_nested(choice.otherwise, false);
    }

    void check(const dsl::For& loop) {
        for (const dsl::ExprPtr* bound : {&loop.start, &loop.stop, &loop.step}) {
            if (*bound) check(**bound, Use::integer);
        }
        variables_.all[loop.counter.text] = Value{check::Description::number(ir::DType::i64)};
        check_nested(loop.body, true);
    }

    void check(const dsl::While& loop) {
        check(loop.condition, Use::condition);
        check_nested(loop.body, true);
    }

    void check(const dsl::Param& param) {
        variables_.all[param.name.text] = check(param.value, Use::bind);
    }
    void check(const dsl::Break& /*statement*/) {}
    void check(const dsl::Continue& /*statement*/) {}
    void check(const dsl::Return& /*statement*/) {}

    Variables variables_;
    check::Request request_;
    int depth_ = 0;
};

}  // namespace

std::vector<std::pair<std::string, Value>> with_annotated_arguments(
    const dsl::Definition& definition, std::vector<std::pair<std::string, Value>> arguments) {
    std::map<std::string, std::int64_t> sizes;
    const auto given = [&](const dsl::Parameter& parameter) {
        return std::ranges::find(arguments, parameter.name.text,
                                 [](const auto& argument) { return argument.first; });
    };
    for (const dsl::Parameter& parameter : definition.parameters) {
        if (!parameter.annotation || given(parameter) == arguments.end() ||
            !given(parameter)->second.is_numeric())
            continue;
        std::vector<std::int64_t> shape = given(parameter)->second.shape();
        for (auto size = parameter.annotation->dimensions.rbegin();
             size != parameter.annotation->dimensions.rend() && !shape.empty();
             ++size, shape.pop_back()) {
            sizes[size->name] = shape.back();
        }
    }
    for (const dsl::Parameter& parameter : definition.parameters) {
        const std::optional<ir::DType> type =
            parameter.annotation ? ir::dtype_named(parameter.annotation->element.text)
                                 : std::nullopt;
        if (!type || given(parameter) != arguments.end() || parameter.default_value) continue;
        const dsl::Annotation& annotation = *parameter.annotation;
        const bool has_open_axis =
            annotation.leading_axes ||
            (definition.kind == dsl::DefinitionKind::fn && !annotation.has_shape);
        std::vector<std::int64_t> shape(has_open_axis ? 1 : 0, example_size);
        for (const dsl::Dimension& size : annotation.dimensions) {
            shape.push_back(size.size.value_or(
                sizes
                    .try_emplace(size.name, (annotation.dimensions.size() > 2 ? 32 : example_size) +
                                                16 * std::ssize(sizes))
                    .first->second));
        }
        if (shape.size() > ir::max_rank)
            dsl::fail(dsl::ErrorKind::limit, annotation.span,
                      fmt::format("an array has at most {} axes", ir::max_rank));
        arguments.emplace_back(
            parameter.name.text,
            Value{check::Description::array(*type, static_cast<int>(shape.size())),
                  {{dense_facts(shape)}}});
    }
    return arguments;
}

std::vector<dsl::Diagnostic> check_script(const dsl::SourcePtr& source, ir::MathMode math) {
    if (std::vector<dsl::Diagnostic> errors = syntax_errors(source); !errors.empty()) return errors;
    check::Module module = make_module();
    ScriptChecker checker(module, math);
    const dsl::Script* script = nullptr;
    if (!checker.attempt([&] { script = &module.add(dsl::parse(source)); })) return checker.errors;
    for (const dsl::Definition& definition : script->definitions) {
        checker.attempt([&] {
            check::check_names(module, definition);
            const auto arguments = with_annotated_arguments(definition, {});
            const auto needed = std::ranges::count_if(
                definition.parameters,
                [](const dsl::Parameter& parameter) { return !parameter.default_value; });
            if (std::ssize(arguments) == needed)
                check_call(module, definition.name.text, arguments, math);
        });
    }
    checker.check(script->statements);
    std::ranges::stable_sort(checker.errors, {},
                             [](const dsl::Diagnostic& error) { return error.span.begin; });
    return checker.errors;
}

std::vector<Value> describe_results(const check::Checked& checked,
                                    std::span<const Datum> arguments) {
    const ir::SegmentedProgram program = passes::segment(checked.program);
    std::vector<ir::InputFacts> slots = starting_facts(program, arguments);
    note_outputs(program, program.segments[0], slots);
    if (program.segments.size() > 1) return without_sizes(checked);
    std::vector<Datum> results;
    for (const ir::SlotId slot : program.results) results.push_back({slots[slot]});
    return values_of(checked.results, std::move(results));
}

check::Checked check_call(const check::Module& module, const std::string& definition,
                          const std::vector<std::pair<std::string, Value>>& arguments,
                          ir::MathMode math, std::span<const ir::DType> outputs,
                          std::function<bool()> should_stop) {
    Variables variables;
    return check::check_call({module, variables, math, std::move(should_stop)}, definition,
                             pass(arguments, variables), outputs);
}

PlannedCall plan_call(const check::Module& module, const std::string& definition,
                      std::vector<std::pair<std::string, Value>> arguments, ir::MathMode math,
                      const plan::DeviceLimits& limits) {
    if (const dsl::Definition* found = module.find(definition))
        arguments = with_annotated_arguments(*found, std::move(arguments));
    Variables variables;
    const check::Checked checked =
        check::check_call({module, variables, math}, definition, pass(arguments, variables));
    return plan_program(checked, *variables.arguments_of(checked), limits);
}

PlannedCall plan_program(const check::Checked& checked, std::span<const Datum> arguments,
                         const plan::DeviceLimits& limits) {
    PlannedCall planned{passes::segment(checked.program)};
    const ir::SegmentedProgram& program = planned.program;

    std::vector<std::pair<ir::BlockId, std::vector<ir::InputFacts>>> pending{
        {0, starting_facts(program, arguments)}};
    while (!pending.empty()) {
        auto [block, slots] = std::move(pending.back());
        pending.pop_back();
        if (planned.parts.contains(block)) continue;
        const ir::Segment& segment = program.segments[block];
        const std::vector<ir::InputFacts> inputs = inputs_of(segment, slots);
        try {
            PlannedCall::Part part{plan::make_plan(program, segment, inputs, limits)};
            part.values = part.plan.tape.initial_values();
            part.plan.tape.replay(inputs, part.values);
            planned.parts.emplace(block, std::move(part));
        } catch (const dsl::ScriptError&) {
            // A later segment may be on a path that these arguments never take.
            if (block == 0) throw;
            continue;
        }
        note_outputs(program, segment, slots);
        if (segment.exit.condition) pending.emplace_back(segment.exit.otherwise, slots);
        if (segment.exit.next) pending.emplace_back(*segment.exit.next, slots);
    }
    return planned;
}

std::string explain(const PlannedCall& planned) {
    std::string text;
    for (const auto& [block, part] : planned.parts) {
        if (planned.parts.size() > 1) text += fmt::format("segment {}\n", block);
        text += explain(part.plan, part.values, planned.program.sites);
    }
    return text;
}

std::vector<std::string> sources_of(const PlannedCall& planned) {
    std::vector<std::string> sources;
    for (const auto& entry : planned.parts)
        std::ranges::move(codegen::print(entry.second.plan), std::back_inserter(sources));
    return sources;
}

}  // namespace gk::runtime
