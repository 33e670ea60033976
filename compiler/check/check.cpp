#include "compiler/check/check.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <iterator>

#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/calls.hpp"
#include "compiler/check/exports.hpp"
#include "compiler/check/expressions.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/statements.hpp"
#include "compiler/check/top_level_loops.hpp"
#include "compiler/check/types.hpp"
#include "compiler/passes/gradient.hpp"
#include "compiler/passes/split_complex.hpp"
#include "support/stack.hpp"

namespace gk::check {
namespace {

using Kind = Description::Kind;

void add_expressions(Context& cx, std::span<const dsl::Expr* const> expressions, Use use) {
    std::vector<Value> values;
    for (const dsl::Expr* expression : expressions) {
        const auto place = cx.at(expression->span);
        if (use == Use::condition) {
            values.emplace_back(cx.typed(cx.graph.to_host(evaluate_condition(cx, *expression))));
        } else if (use == Use::integer) {
            values.emplace_back(
                cx.typed(integer_argument(cx, evaluate(cx, *expression), "a bound of 'range'")));
        } else {
            values.push_back(evaluate(cx, *expression));
        }
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
        const auto place = cx.at(expressions[i]->span);
        cx.checked.results.push_back(
            export_value(cx, use == Use::bind ? as_named(cx, values[i]) : values[i], use));
    }
}

void add_assignment(Context& cx, const dsl::Assign& assignment) {
    const auto place = cx.at(assignment.value.span);
    assign(cx, assignment);
    std::vector<std::string> targets;
    collect_targets(assignment.target, targets);
    std::set<std::string> seen{"_"};
    for (const std::string& name : targets) {
        if (!seen.insert(name).second) continue;
        const TopLevelName* bound = Scopes::top_level_name(*cx.top.scope, name);
        const bool is_constant_name = bound != nullptr && bound->binding == &assignment;
        cx.checked.targets.push_back(name);
        cx.checked.results.push_back(
            export_value(cx, cx.top.path.variables.at(name), Use::bind, is_constant_name));
    }
}

void add_call(Context& cx, std::string_view name, std::span<const CallArgument> arguments,
              std::span<const DType> outputs) {
    const Function* function = cx.scopes().function(*cx.top.scope, name);
    if (function == nullptr) {
        const auto near = dsl::nearest_name(name, cx.request.module.names());
        dsl::fail(ErrorKind::name, {}, fmt::format("there is no definition '{}'", name),
                  near ? fmt::format("did you mean '{}'?", *near) : "");
    }
    const bool is_users = function->definition != nullptr && !function->scope->is_library;
    const auto place = cx.at(is_users ? function->definition->name.span : dsl::Span{});
    std::vector<Argument> given;
    for (const auto& [parameter, variable] : arguments) {
        given.push_back({parameter, map_arrays(*cx.read_environment(variable), [](Array x) {
                             if (!x.type.untyped)
                                 x.type = {x.type.dtype, false, {}, chosen_origin(x.type.dtype)};
                             return x;
                         })});
    }
    std::size_t next = 0;
    const Value result = map_arrays(call(cx, function, given), [&](const Array& x) {
        const std::size_t place = next++;
        const bool gives_way = x.type.origin == Origin::yielding && place < outputs.size() &&
                               traits(outputs[place]).family == traits(x.type.dtype).family;
        return gives_way ? cast(cx, x, outputs[place]) : x;
    });
    cx.checked.results.push_back(export_value(cx, result, Use::give));
}

Value widened(Context& cx, const Value& value, const Description& wider) {
    if (const auto* tuple = value.as<Tuple>()) {
        Tuple changed = *tuple;
        for (std::size_t i = 0; i < std::min(changed.items.size(), wider.items.size()); ++i)
            changed.items[i] = widened(cx, changed.items[i], wider.items[i]);
        return changed;
    }
    const auto* x = value.as<Array>();
    if (x == nullptr || wider.kind != Kind::host || !is_integer(x->type.dtype)) return value;
    return convert(cx, *x, promote(cx, x->type, {.dtype = wider.dtype, .origin = wider.origin}));
}

void add_watched_results(Context& cx) {
    ir::Program& program = cx.graph.program;
    // The pass of a loop that gave them may have been taken back.
    if (!cx.watched_slots.empty() && cx.watched_slots.back() >= program.slots.size()) {
        cx.checked.watched.reset();
    } else {
        std::ranges::copy(cx.watched_slots, std::back_inserter(program.results));
    }
}

using Builder = std::function<void(Context&)>;

/// One try at building a program.
struct Attempt {
    Checked checked;
    Findings findings;
    std::exception_ptr error;
    bool met_a_limit = false;
    bool left_a_nest_rolled = false;
};

Attempt attempt(const Request& request, const Builder& add, bool has_budget) {
    Attempt made;
    Context cx(request);
    cx.unrolling.applies = has_budget;
    if (request.findings != nullptr) cx.findings = &made.findings;
    try {
        add(cx);
        add_watched_results(cx);
        cx.checked.program = passes::split_complex(
            passes::expand_gradients(passes::split_complex(std::move(cx.graph.program))));
        made.checked = std::move(cx.checked);
    } catch (const dsl::ScriptError& error) {
        made.error = std::current_exception();
        made.met_a_limit = error.kind() == ErrorKind::limit;
    }
    made.left_a_nest_rolled = !cx.unrolling.exceeded_by.empty();
    return made;
}

/// The program that `add` builds.
Checked build(const Request& request, const Builder& add) {
    return with_ample_stack([&] {
        Attempt best = attempt(request, add, true);
        // A nest may need its counters to be constants, as for an axis or a tuple's index.
        if (best.error && best.left_a_nest_rolled) {
            Attempt unrolled = attempt(request, add, false);
            if (!unrolled.met_a_limit) best = std::move(unrolled);
        }
        if (request.findings != nullptr) request.findings->add(best.findings);
        if (best.error) std::rethrow_exception(best.error);
        return std::move(best.checked);
    });
}

}  // namespace

void note_value(Context& cx, const dsl::Span& span, const Value& value) {
    if (cx.findings == nullptr || span.in_library()) return;
    cx.findings->note_type(span, to_string(value));
    if (span != cx.request.watched || cx.in_fn()) return;
    std::vector<ir::SlotId>& results = cx.graph.program.results;
    const std::size_t others = results.size();
    cx.checked.watched = export_value(cx, value, Use::compare);
    cx.watched_slots.assign(results.begin() + others, results.end());
    results.resize(others);
    cx.graph.next_block();  // as a block's assignments come at its end
}

Checked check_expressions(const Request& request, std::span<const dsl::Expr* const> expressions,
                          Use use) {
    return build(request, [&](Context& cx) { add_expressions(cx, expressions, use); });
}

Checked check_assignment(const Request& request, const dsl::Assign& assignment) {
    return build(request, [&](Context& cx) { add_assignment(cx, assignment); });
}

std::optional<Checked> check_passes(const Request& request, const TopLevelLoop& loop) try {
    return build(request, [&](Context& cx) { add_passes(cx, loop); });
} catch (const dsl::ScriptError&) {
    // If the mistake is a true one, the pass that comes to it will report it.
    return std::nullopt;
}

Checked check_widening(const Request& request, const std::string& name, const Description& wider,
                       const dsl::Span& loop) {
    return build(request, [&](Context& cx) {
        const auto place = cx.at(loop);
        const Value value = widened(cx, cx.read_environment(name).value(), wider);
        cx.checked.targets = {name};
        cx.checked.results = {export_value(cx, value, Use::bind)};
    });
}

Checked check_call(const Request& request, std::string_view name,
                   std::span<const CallArgument> arguments, std::span<const DType> outputs) {
    return build(request, [&](Context& cx) { add_call(cx, name, arguments, outputs); });
}

const dsl::Call* host_call_of(const Module& module, const dsl::Stmt& statement) {
    const auto* expression = std::get_if<dsl::ExprStmt>(&statement.node);
    const auto* call =
        expression != nullptr ? std::get_if<dsl::Call>(&expression->value.node) : nullptr;
    return call != nullptr && is_host_call(module, *call) ? call : nullptr;
}

bool is_host_call(const Module& module, const dsl::Call& call) {
    const Function* function = module.scopes().function(module.scopes().main, call.callee.text);
    return function != nullptr && function->builtin != nullptr &&
           function->builtin->place == Place::statement;
}

}  // namespace gk::check
