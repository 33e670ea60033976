#include "compiler/check/calls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>

#include "compiler/check/annotations.hpp"
#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/expressions.hpp"
#include "compiler/check/joins.hpp"
#include "compiler/check/mapping/mapping.hpp"
#include "compiler/check/names.hpp"
#include "compiler/check/statements.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

bool is_elementwise(const Value& callee) {
    const auto* function = callee.as<const Function*>();
    if (function == nullptr) return true;
    if ((*function)->builtin != nullptr) return (*function)->builtin->place == Place::anywhere;
    return (*function)->definition->kind == dsl::DefinitionKind::fn &&
           std::ranges::none_of((*function)->definition->parameters, is_passed_whole);
}

ir::MathMode math_mode(const dsl::Definition& definition, ir::MathMode inherited) {
    return definition.math ? ir::math_mode_named(definition.math->text) : inherited;
}

/// A number that the top level passes is a run-time value.
Value as_passed(Context& cx, const Value& value) {
    return map_arrays(as_named(cx, value), [&](const Array& x) {
        const bool hidden =
            cx.frame == &cx.top && x.rank == 0 && !(x.type.untyped && x.type.dtype == DType::u64);
        return hidden ? cx.array(cx.graph.opaque(x.node), x.type) : x;
    });
}

std::vector<std::string> names_of(std::span<const Parameter> parameters) {
    std::vector<std::string> names;
    for (const Parameter& parameter : parameters) names.emplace_back(parameter.name);
    return names;
}

/// Calls that are right in Python or JAX, and for which the usual errors would mislead.
void refuse_habits(const Context& cx, std::string_view builtin, std::int64_t by_position) {
    if ((builtin == "min" || builtin == "max") && by_position > 2) {
        cx.fail(ErrorKind::argument,
                fmt::format("'{}' takes one array, or two to compare", builtin),
                fmt::format("write {0}([a, b, c]) for numbers, or {0}(a, {0}(b, c)); an axis is "
                            "given by name",
                            builtin));
    }
    if (builtin == "grad" && by_position == 1) {
        cx.fail(ErrorKind::argument, "'grad' takes a value and a name, and not a function",
                "write kernel slope(x) { return grad(sum(f(x)), x) }");
    }
}

class Inliner {
public:
    Inliner(Context& cx, const Function& function)
        : cx_(cx),
          function_(function),
          definition_(*function.definition),
          is_fn_(definition_.kind == dsl::DefinitionKind::fn),
          frame_{is_fn_ || cx.in_fn() ? Frame::Kind::fn : Frame::Kind::kernel,
                 function.scope,
                 &definition_,
                 function.name,
                 cx.graph.site,
                 cx.frame,
                 !is_fn_},
          signature_(cx, function) {}

    Value call(const std::vector<Argument>& arguments) {
        refuse_misplaced();
        const std::vector<Value> values = signature_.accept(argument_values(arguments));
        if (is_fn_) return as_named(cx_, run_fn(values));
        if (!values.empty())
            refuse_single_element(cx_, function_.name, definition_.parameters[0].name.text,
                                  values[0]);
        return as_named(cx_, run_with_marks(values));
    }

private:
    void refuse_misplaced() const {
        if (!is_fn_ && cx_.in_fn() && !function_.scope->is_library) {
            cx_.fail(
                ErrorKind::context, fmt::format("a fn cannot call the kernel '{}'", function_.name),
                "make it a fn, with shapes in its annotations; or make the caller a kernel too");
        }
        for (const Frame* open = cx_.frame; open != nullptr; open = open->caller) {
            if (open->origin != &definition_) continue;
            cx_.fail(
                ErrorKind::context,
                fmt::format("'{}' calls itself, and definitions don't recurse", function_.name),
                "write a loop");
        }
    }

    Value default_value(const dsl::Parameter& parameter) {
        Frame constants{Frame::Kind::constant, function_.scope, &definition_,
                        function_.name,        frame_.call,     cx_.frame};
        const Setting<Frame*> inside(cx_.frame, &constants);
        return evaluate(cx_, *parameter.default_value);
    }

    std::vector<Value> argument_values(const std::vector<Argument>& arguments) {
        std::vector<Parameter> parameters;
        for (const dsl::Parameter& parameter : definition_.parameters) {
            parameters.push_back(
                {parameter.name.text, parameter.default_value != nullptr, parameter.name_only});
        }
        std::vector<Value> values;
        for (const Argument* given : match_arguments(cx_, function_.name, parameters, arguments)) {
            const dsl::Parameter& parameter = definition_.parameters[values.size()];
            if (given == nullptr) {
                values.push_back(default_value(parameter));
            } else {
                values.push_back(as_passed(cx_, given->value));
            }
        }
        return values;
    }

    /// A name's arrays must be marked as they are bound, which is before a `grad` shows the need.
    Value run_with_marks(const std::vector<Value>& values) {
        const ir::GraphBuilder::Checkpoint start = cx_.graph.checkpoint();
        std::set<std::string>& names = cx_.differentiated[&definition_];
        for (const Frame fresh = frame_;; frame_ = fresh) {
            frame_.differentiated = names;
            try {
                return run_body(values, cx_.scalar_guard());
            } catch (const UnmarkedNames& unmarked) {
                names.insert(unmarked.names.begin(), unmarked.names.end());
                cx_.graph.roll_back(start);
            }
        }
    }

    /// A fn may hand an array on to a parameter without an annotation. The callee is mapped over it
    /// if it can work on its elements, and otherwise gets it whole.
    Value run_fn(const std::vector<Value>& values) {
        bool hands_on = false;
        for (std::size_t i = 0; i < values.size(); ++i) {
            map_arrays(values[i], [&](const Array& x) {
                hands_on = hands_on || (x.rank > 0 && !definition_.parameters[i].annotation);
                return x;
            });
        }
        if (!hands_on || !cx_.in_fn() || function_.scope->is_library)
            return run_mapped(values, false).result;

        const ir::GraphBuilder::Checkpoint start = cx_.graph.checkpoint();
        const std::optional<Value> mapped = try_on_elements(values);
        if (mapped && cx_.findings == nullptr) return *mapped;
        cx_.graph.roll_back(start);
        return run_mapped(values, !mapped).result;
    }

    /// Notes no findings, since a mistake here may be none.
    std::optional<Value> try_on_elements(const std::vector<Value>& values) {
        const Setting<Findings*> quiet(cx_.findings, nullptr);
        const Setting<Frame> fresh(frame_, frame_);
        try {
            Mapped mapped = run_mapped(values, false);
            if (mapped.uses_elements) return std::move(mapped.result);
        } catch (const dsl::ScriptError& error) {
            if (error.kind() == ErrorKind::limit) throw;
        }
        return std::nullopt;
    }

    struct Mapped {
        Value result;
        bool uses_elements = false;  ///< of an array that has no annotation
    };

    Mapped run_mapped(const std::vector<Value>& values, bool passes_whole) {
        ir::GraphBuilder& g = cx_.graph;
        std::vector<Mapping::Argument> arguments;
        std::vector<std::size_t> plain;
        bool needs_mapping = is_outermost_fn_call(cx_) || g.rank(cx_.guard) > 0;
        for (std::size_t i = 0; i < values.size(); ++i) {
            map_arrays(values[i], [&](const Array& x) {
                const bool is_plain = !definition_.parameters[i].annotation;
                if (is_plain && x.rank > 0) plain.push_back(arguments.size());
                arguments.push_back({x, is_plain && passes_whole ? g.shape(x.node)
                                                                 : signature_.annotated_sizes(i)});
                needs_mapping = needs_mapping || x.rank > std::ssize(arguments.back().own_sizes);
                return x;
            });
        }
        if (!needs_mapping) return {run_body(values, cx_.guard)};

        Mapping mapping(cx_, std::move(arguments));
        std::vector<Value> seen;
        auto next = mapping.seen().begin();
        for (const Value& value : values)
            seen.push_back(map_arrays(value, [&](const Array& /*given*/) { return *next++; }));
        Value result = mapping.finish(run_body(seen, mapping.guard()));
        return {std::move(result),
                std::ranges::any_of(plain, [&](std::size_t i) { return mapping.has_used(i); })};
    }

    Value run_body(const std::vector<Value>& values, NodeId outer_guard) {
        frame_.outer_guard = outer_guard;
        frame_.path = {signature_.bound_names(), cx_.graph.boolean(true)};
        const ir::BlockId start = cx_.graph.block;
        const Setting<Frame*> inside(cx_.frame, &frame_);
        const Setting<NodeId> guard(cx_.guard, frame_.outer_guard);
        const Setting<ir::MathMode> math(cx_.graph.math, math_mode(definition_, cx_.graph.math));
        for (std::size_t i = 0; i < values.size(); ++i)
            bind_name(cx_, definition_.parameters[i].name.text, values[i]);

        const bool passes_the_end = execute(cx_, definition_.body);
        if (frame_.mistake) std::rethrow_exception(frame_.mistake);
        if (passes_the_end || frame_.returns.empty()) {
            const auto place = cx_.at(definition_.name.span);
            cx_.fail(ErrorKind::context,
                     fmt::format("'{}' does not return a value on every path", function_.name));
        }
        const auto place = cx_.at(frame_.returns.back().span);
        const Value result = signature_.accept_result(join_returns(cx_, start, frame_.returns));
        return map_arrays(result, [&](const Array& x) {
            return function_.scope->is_library ? x : round_half(cx_, x);
        });
    }

    Context& cx_;
    const Function& function_;
    const dsl::Definition& definition_;
    bool is_fn_;
    Frame frame_;
    Signature signature_;
};

}  // namespace

std::vector<const Argument*> match_arguments(Context& cx, std::string_view callee,
                                             std::span<const Parameter> parameters,
                                             std::span<const Argument> arguments) {
    std::vector<const Argument*> matched(parameters.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const std::string& name = arguments[i].name;
        const std::size_t at =
            name.empty()
                ? i
                : std::ranges::find(parameters, name, &Parameter::name) - parameters.begin();
        if (at >= parameters.size() && name.empty()) {
            cx.fail(
                ErrorKind::argument,
                fmt::format("'{}' takes at most {} argument{}, and is given {}", callee,
                            parameters.size(), parameters.size() == 1 ? "" : "s", arguments.size()),
                std::ranges::count(parameters, "shape", &Parameter::name) > 0
                    ? "a shape is one list, such as [3, 4]"
                    : "");
        }
        if (at >= parameters.size()) {
            const std::vector<std::string> known = names_of(parameters);
            const auto near = dsl::nearest_name(name == "dim" ? "axes" : name, known);
            cx.fail(ErrorKind::argument, fmt::format("'{}' has no parameter '{}'", callee, name),
                    near            ? fmt::format("did you mean '{}'?", *near)
                    : known.empty() ? ""
                                    : fmt::format("it has {}", fmt::join(known, ", ")));
        }
        const std::string_view parameter = parameters[at].name;
        if (name.empty() && parameters[at].name_only) {
            const dsl::Expr* written = arguments[i].written;
            const std::vector<std::string> known = names_of(parameters);
            const bool is_one_too_many =
                std::ranges::count(arguments, parameter, &Argument::name) > 0 ||
                (i + 1 < arguments.size() && arguments[i + 1].name.empty() &&
                 i + 1 == parameters.size());
            cx.fail(
                ErrorKind::argument, fmt::format("'{}' takes '{}' only by name", callee, parameter),
                is_one_too_many ? fmt::format("it takes {} by position: {}", i,
                                              fmt::join(std::span(known).first(i), ", "))
                                : fmt::format("write {}={:.40}", parameter,
                                              written != nullptr ? written->span.text() : "..."));
        }
        if (std::exchange(matched[at], &arguments[i]) != nullptr) {
            cx.fail(ErrorKind::argument,
                    fmt::format("'{}' is given '{}' twice", callee, parameter));
        }
    }
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        if (matched[i] != nullptr || parameters[i].optional) continue;
        cx.fail(ErrorKind::argument,
                fmt::format("'{}' needs the argument '{}'", callee, parameters[i].name),
                parameters[i].name_only ? fmt::format("give it by name: {}=...", parameters[i].name)
                                        : "");
    }
    return matched;
}

void refuse_single_element(const Context& cx, std::string_view callee, std::string_view parameter,
                           const Value& given) {
    const auto* x = given.as<Array>();
    if (!cx.in_fn() || cx.frame->scope->is_library || parameter != "x" || x == nullptr ||
        x->rank > 0)
        return;
    cx.fail(
        ErrorKind::context,
        fmt::format("a fn sees one element of this, so it cannot call '{}' on it", callee),
        "annotate the parameter with its shape, as in x: f32[n], or make the definition a kernel");
}

Value evaluate_call(Context& cx, const dsl::Call& written) {
    const Value callee = read_callee(cx, written.callee.text);
    const auto* function = callee.as<const Function*>();
    const std::string_view builtin =
        function != nullptr && (*function)->builtin != nullptr ? (*function)->builtin->name : "";
    const auto by_position =
        std::ranges::count_if(written.arguments, [](const dsl::Argument& a) { return !a.name; });
    refuse_habits(cx, builtin, by_position);
    const bool reduces = (builtin == "min" || builtin == "max") && by_position < 2;
    const bool keeps_guard = is_elementwise(callee) && !reduces;

    std::vector<Argument> arguments;
    for (const dsl::Argument& argument : written.arguments) {
        NodeId guard = keeps_guard ? cx.guard : cx.scalar_guard();
        if (builtin == "where" && !arguments.empty() && !argument.name) {
            const NodeId condition =
                as_condition(cx, arguments[0].value, "the condition of 'where'").node;
            guard = cx.graph.both(guard,
                                  arguments.size() == 1 ? condition : cx.graph.negation(condition));
        }
        const Setting<NodeId> inside(cx.guard, guard);
        const auto* list = std::get_if<dsl::List>(&argument.value->node);
        const bool lists_parts =
            list != nullptr && arguments.empty() && (builtin == "concat" || builtin == "stack");
        arguments.push_back(
            {argument.name ? argument.name->text : "",
             lists_parts ? evaluate_each(cx, list->items) : evaluate(cx, *argument.value),
             argument.value.get()});
    }
    try {
        return call(cx, callee, arguments);
    } catch (const GuardMisaligned&) {
        const Setting<NodeId> outside(cx.guard, cx.scalar_guard());
        return evaluate_call(cx, written);
    }
}

Value call(Context& cx, const Value& callee, const std::vector<Argument>& arguments) {
    if (const auto* type = callee.as<DType>()) {
        constexpr Parameter only{"x"};
        const Value& x = match_arguments(cx, name_of(*type), {&only, 1}, arguments)[0]->value;
        return as_chosen(cx, cast(cx, as_array(cx, x, "what is cast"), *type));
    }
    const Function& function = **callee.as<const Function*>();
    if (function.builtin != nullptr) return call_builtin(cx, *function.builtin, arguments);
    return Inliner(cx, function).call(arguments);
}

}  // namespace gk::check
