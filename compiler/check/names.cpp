#include "compiler/check/names.hpp"

#include <exception>
#include <limits>
#include <numbers>

#include "compiler/check/expressions.hpp"
#include "compiler/check/name_hints.hpp"
#include "compiler/check/statements.hpp"
#include "compiler/check/walk.hpp"
#include "dsl/attributes.hpp"
#include "support/stack.hpp"

namespace gk::check {
namespace {

std::string hint_for_unknown(std::string_view name, const dsl::Span& span,
                             const std::vector<std::string>& known) {
    if (dsl::is_foreign_prefix(name) && span) {
        const std::string_view rest = std::string_view(span.source->text()).substr(span.end);
        if (rest.starts_with('.'))
            return dsl::attribute_hint(name, dsl::leading_word(rest.substr(1)));
    }
    if (std::optional<std::string> hint = hint_for_foreign(name)) return *hint;
    if (span && std::string_view(span.source->text()).substr(0, span.begin).ends_with("// ")) {
        if (!dsl::nearest_name(name, known)) return "a comment starts with '#'; '//' divides";
    }
    const std::optional<std::string> near = dsl::nearest_name(name, known);
    return near ? fmt::format("did you mean '{}'?", *near) : "";
}

[[noreturn]] void refuse_unknown(Context& cx, const std::string& name) {
    std::vector<std::string> known;
    for (const auto& variable : cx.frame->path.variables) known.push_back(variable.first);
    if (cx.frame == &cx.top) {
        for (std::string& variable : cx.request.environment.names())
            known.push_back(std::move(variable));
    }
    for (std::string& other : Scopes::names(*cx.frame->scope)) known.push_back(std::move(other));
    cx.fail(ErrorKind::name, fmt::format("unknown name '{}'", name),
            hint_for_unknown(name, cx.here(), known));
}

std::optional<Value> find_variable(Context& cx, const std::string& name) {
    const Variables& variables = cx.frame->path.variables;
    if (const auto found = variables.find(name); found != variables.end()) return found->second;
    return cx.frame == &cx.top ? cx.read_environment(name) : std::nullopt;
}

bool is_constant(const Value& value) {
    bool constant = true;
    map_arrays(value, [&](const Array& array) {
        constant = constant && array.constant;
        return array;
    });
    return constant;
}

/// Checks the name's one binding again, here. Nothing if that does not give a constant.
std::optional<Value> read_constant(Context& cx, const std::string& name,
                                   const TopLevelName& bound) {
    if (bound.binding == nullptr) return std::nullopt;
    for (const Frame* open = cx.frame; open != nullptr; open = open->caller) {
        if (open->origin == bound.binding) return std::nullopt;
    }
    Frame frame{Frame::Kind::constant, bound.scope, bound.binding};
    frame.caller = cx.frame;
    const ir::GraphBuilder::Checkpoint before = cx.graph.checkpoint();
    try {
        const Setting<Frame*> inside(cx.frame, &frame);
        const Setting<Findings*> quiet(cx.findings, nullptr);
        const Setting<NodeId> everywhere(cx.guard, cx.graph.boolean(true));
        const Setting<ir::MathMode> math(cx.graph.math, cx.request.math);
        assign(cx, *bound.binding);
    } catch (const dsl::ScriptError& error) {
        if (error.kind() != ErrorKind::name && error.kind() != ErrorKind::context) throw;
        cx.graph.roll_back(before);
        return std::nullopt;
    }
    const Value& value = frame.path.variables.at(name);
    // The work of a fn stays in one block.
    if (!is_constant(value) || (cx.in_fn() && cx.graph.block != before.block)) {
        cx.graph.roll_back(before);
        return std::nullopt;
    }
    return value;
}

std::optional<double> builtin_number(std::string_view name) {
    if (name == "pi") return std::numbers::pi;
    if (name == "inf") return std::numeric_limits<double>::infinity();
    if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
    return std::nullopt;
}

std::optional<Value> find_callable(Scopes& scopes, const Scope& scope, std::string_view name) {
    if (const Function* function = scopes.function(scope, name)) return function;
    if (const std::optional<DType> type = ir::dtype_named(name)) return *type;
    return std::nullopt;
}

bool is_known_everywhere(const Module& module, const std::string& name) {
    Scopes& scopes = module.scopes();
    const TopLevelName* bound = Scopes::top_level_name(scopes.main, name);
    return (bound != nullptr && bound->binding != nullptr) || builtin_number(name) ||
           find_callable(scopes, scopes.main, name);
}

dsl::Diagnostic unknown_name(const Module& module, const std::string& name, const dsl::Span& span,
                             std::vector<std::string> known) {
    for (std::string& other : module.names()) known.push_back(std::move(other));
    return {ErrorKind::name, span, fmt::format("unknown name '{}'", name),
            hint_for_unknown(name, span, known)};
}

std::vector<std::string> local_names(const dsl::Definition& definition) {
    std::vector<std::string> local;
    collect_bindings(definition.body, local);
    for (const dsl::Parameter& parameter : definition.parameters) {
        local.push_back(parameter.name.text);
        if (!parameter.annotation) continue;
        local.push_back(parameter.annotation->element.text);
        for (const dsl::Dimension& size : parameter.annotation->dimensions)
            local.push_back(size.name);
    }
    return local;
}

Visit name_finder(NameVisit visit) {
    return [visit = std::move(visit)](const dsl::Expr& expression) {
        if (const auto* call = std::get_if<dsl::Call>(&expression.node))
            visit(call->callee.text, call->callee.span);
        if (const auto* name = std::get_if<dsl::Name>(&expression.node))
            visit(name->text, expression.span);
    };
}

}  // namespace

Value read_name(Context& cx, const std::string& name) {
    if (std::optional<Value> value = find_variable(cx, name)) {
        if (const auto* problem = value->as<Unreadable>()) {
            if (problem->cause) std::rethrow_exception(problem->cause);
            cx.fail(problem->kind, fmt::format("'{}' {}", name, problem->reason), problem->hint);
        }
        return map_arrays(*value, [&](Array array) {
            if (const auto defined = std::exchange(array.defined, std::nullopt)) {
                cx.require(
                    *defined, ErrorKind::rank,
                    fmt::format(
                        "'{}' becomes an array in a loop that had no pass; start it as an array, "
                        "with zeros_like",
                        name));
            }
            return array;
        });
    }
    const Scope& scope = *cx.frame->scope;
    const bool at_top = cx.frame == &cx.top;
    const TopLevelName* bound =
        at_top ? Scopes::imported_name(scope, name) : Scopes::top_level_name(scope, name);
    if (bound != nullptr) {
        if (std::optional<Value> constant = read_constant(cx, name, *bound)) return *constant;
    }
    // A variable of the top level does not hide a built-in from definitions, which cannot see it.
    if (std::optional<Value> callable = find_callable(cx.scopes(), scope, name)) return *callable;
    if (const auto number = builtin_number(name))
        return cx.untyped(cx.graph.number(*number, DType::f64));
    if (bound != nullptr) {
        cx.fail(ErrorKind::name,
                fmt::format("'{}' is {}, and from here only constants can be seen", name,
                            bound->is_param ? "a param" : "a variable of the top level"),
                "pass it as an argument");
    }
    if (at_top && scope.top_level.contains(name)) {
        cx.fail(ErrorKind::name, fmt::format("'{}' has not been given a value yet", name));
    }
    refuse_unknown(cx, name);
}

Value read_callee(Context& cx, const std::string& name) {
    const auto is_callable = [](const Value& value) {
        return value.as<const Function*>() != nullptr || value.as<DType>() != nullptr;
    };
    std::optional<Value> variable;
    if (cx.frame != &cx.top || cx.top.path.variables.contains(name)) {
        variable = find_variable(cx, name);
    } else if (const auto known = cx.request.environment.describe(name);
               !known || known->slot_count() == 0) {
        variable = cx.read_environment(name);
    }
    if (variable && is_callable(*variable)) return *variable;
    if (std::optional<Value> callable = find_callable(cx.scopes(), *cx.frame->scope, name))
        return *callable;
    const Value value = read_name(cx, name);
    if (is_callable(value)) return value;
    cx.fail(ErrorKind::type,
            fmt::format("'{}' is {}, which cannot be called", name, to_string(value)),
            value.as<Array>() != nullptr ? fmt::format("index with {}[i], or multiply with *", name)
                                         : "");
}

bool is_constant(const Request& request, const std::string& name) {
    Context cx(request);
    const TopLevelName* bound = Scopes::top_level_name(request.module.scopes().main, name);
    return bound != nullptr && with_ample_stack([&] { return read_constant(cx, name, *bound); });
}

void visit_names(const dsl::Expr& expression, const NameVisit& visit) {
    walk(expression, name_finder(visit));
}

void visit_names(const dsl::Definition& definition, const NameVisit& visit) {
    for (const dsl::Parameter& parameter : definition.parameters) {
        if (parameter.default_value) visit_names(*parameter.default_value, visit);
    }
    walk(definition.body, name_finder(visit));
}

void visit_outer_names(const dsl::Definition& definition, const NameVisit& visit) {
    const std::vector<std::string> local = local_names(definition);
    const std::set<std::string> own(local.begin(), local.end());
    walk(definition.body, name_finder([&](const std::string& name, const dsl::Span& span) {
             if (!own.contains(name)) visit(name, span);
         }));
}

bool check_names(const Module& module, const dsl::Definition& definition, Findings& findings) {
    std::set<std::string> unknown;
    visit_outer_names(definition, [&](const std::string& name, const dsl::Span& span) {
        if (is_known_everywhere(module, name) || !unknown.insert(name).second) return;
        if (module.scopes().main.top_level.contains(name)) {
            findings.note_error(
                {ErrorKind::name, span,
                 fmt::format("'{}' is not a constant, so definitions cannot see it", name),
                 "pass it as an argument"});
        } else {
            findings.note_error(unknown_name(module, name, span, local_names(definition)));
        }
    });
    return unknown.empty();
}

bool check_names(const Request& request, const dsl::Expr& expression, Findings& findings) {
    const std::vector<std::string> variables = request.environment.names();
    std::set<std::string> unknown;
    visit_names(expression, [&](const std::string& name, const dsl::Span& span) {
        if (std::ranges::count(variables, name) == 0 &&
            !is_known_everywhere(request.module, name) &&
            !request.module.scopes().main.top_level.contains(name) && unknown.insert(name).second)
            findings.note_error(unknown_name(request.module, name, span, variables));
    });
    return unknown.empty();
}

}  // namespace gk::check
