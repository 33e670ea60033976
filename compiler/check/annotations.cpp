#include "compiler/check/annotations.hpp"

#include <algorithm>

#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

bool is_type_variable(std::string_view name) {
    return name.size() == 1 && name[0] >= 'A' && name[0] <= 'Z';
}

}  // namespace

bool is_passed_whole(const dsl::Parameter& parameter) {
    return parameter.annotation && parameter.annotation->has_shape;
}

Signature::Signature(Context& cx, const Function& function)
    : cx_(cx), function_(function), definition_(*function.definition) {}

void Signature::refuse_bad_names() const {
    std::set<std::string_view> taken;
    for (const dsl::Parameter& parameter : definition_.parameters) {
        taken.insert(parameter.name.text);
        if (parameter.annotation) taken.insert(parameter.annotation->element.text);
    }
    for (const dsl::Parameter& parameter : definition_.parameters) {
        if (!parameter.annotation) continue;
        const dsl::Identifier& element = parameter.annotation->element;
        if (!is_type_variable(element.text) && !ir::dtype_named(element.text)) {
            dsl::fail(ErrorKind::name, element.span,
                      fmt::format("'{}' is not an element type", element.text),
                      "write one such as f32 or i64, or one capital letter for any");
        }
        for (const dsl::Dimension& size : parameter.annotation->dimensions) {
            if (!taken.contains(size.name)) continue;
            dsl::fail(
                ErrorKind::name, size.span,
                fmt::format("the size '{}' has the name of a parameter or a type", size.name));
        }
    }
}

void Signature::bind_type_variables(const std::vector<Value>& arguments) {
    // A typed argument decides, or else one that would give way, or else an untyped one.
    const auto turn_of = [](const Type& type) {
        return type.untyped ? 2 : type.origin == Origin::yielding ? 1 : 0;
    };
    for (const int turn : {0, 1, 2}) {
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            const auto& annotation = definition_.parameters[i].annotation;
            const auto* x = arguments[i].as<Array>();
            if (!annotation || x == nullptr || turn_of(x->type) != turn) continue;
            const std::string& name = annotation->element.text;
            if (!is_type_variable(name)) continue;
            const DType type = settled_type(cx_, x->type).dtype;
            if (bound_.emplace(name, type).second && x->type.untyped) defaulted_.insert(name);
            if (defaulted_.contains(name) && is_inexact(type) &&
                !is_complex(*bound_[name].as<DType>()))
                bound_[name] = type;
        }
    }
}

Array Signature::accept_type(Array x, const dsl::Annotation& annotation, const std::string& role) {
    const std::string& name = annotation.element.text;
    const std::optional<DType> named = ir::dtype_named(name);
    if (!named && !bound_.contains(name)) {
        dsl::fail(ErrorKind::name, annotation.element.span,
                  fmt::format("'{}' is neither an element type nor bound by a parameter", name));
    }
    const DType wanted = named ? *named : *bound_.at(name).as<DType>();
    const bool converts =
        x.type.untyped && (is_complex(wanted) || (is_float(wanted) && !is_complex(x.type.dtype)) ||
                           (is_integer(wanted) && is_integer(x.type.dtype)));
    if (x.type.origin == Origin::yielding && wanted != x.type.dtype &&
        traits(wanted).family == traits(x.type.dtype).family)
        x = cast(cx_, x, wanted);
    if (x.type.untyped ? !converts : x.type.dtype != wanted) {
        cx_.fail(
            ErrorKind::type,
            fmt::format("{} must be {}{}, and is {}", role, name_of(wanted),
                        named ? "" : fmt::format(" as {} is elsewhere", name), to_string(x.type)),
            fmt::format("cast it with {}(...)", name_of(wanted)));
    }
    if (x.type.untyped && is_eight_bit_float(wanted)) return cast(cx_, x, wanted);
    if (named) return convert(cx_, x, {.dtype = wanted, .origin = chosen_origin(wanted)});
    if (!defaulted_.contains(name)) return convert(cx_, x, x.type.untyped ? Type{wanted} : x.type);
    // In the library, untyped data goes on to take the type of the float arguments.
    if (function_.scope->is_library) return x;
    return convert(cx_, x, {wanted, false, is_inexact(wanted) ? cx_.here() : dsl::Span{}});
}

Nodes Signature::accept_shape(const Array& x, const dsl::Annotation& annotation,
                              const std::string& role, bool is_result) {
    ir::GraphBuilder& g = cx_.graph;
    const int rank = x.rank;
    const int wanted = static_cast<int>(annotation.dimensions.size());
    // Where a function of NumPy's takes more axes, it does not map over them.
    const bool is_public_in_library =
        function_.scope->is_library && !function_.name.starts_with('_');
    const bool maps =
        definition_.kind == dsl::DefinitionKind::fn && !is_result && !is_public_in_library;
    const bool takes_more = annotation.leading_axes || maps;
    if (takes_more ? rank < wanted : rank != wanted) {
        cx_.fail(ErrorKind::rank, fmt::format("{} must have rank {}{}, and has rank {}", role,
                                              wanted, takes_more ? " or more" : "", rank));
    }
    Nodes sizes = g.shape(x.node);
    for (int i = 0; i < wanted; ++i) {
        const dsl::Dimension& dimension = annotation.dimensions[i];
        if (!dimension.size && dimension.name.empty()) continue;
        NodeId& size = sizes[rank - wanted + i];
        if (!dimension.size && !bound_.contains(dimension.name)) {
            if (is_result) {
                dsl::fail(ErrorKind::name, dimension.span,
                          fmt::format("no parameter binds the size '{}'", dimension.name),
                          "write _ for any size");
            }
            Array bound = cx_.untyped(size);
            bound.constant = false;
            bound_[dimension.name] = bound;
            continue;
        }
        const NodeId expected = dimension.size ? g.integer(*dimension.size)
                                               : bound_.at(dimension.name).as<Array>()->node;
        const std::string message =
            function_.scope->is_library
                ? "the sizes {} and {} must agree"
                : fmt::format("{} must have size {}{{}} along axis {}, and has {{}}", role,
                              dimension.size ? "" : dimension.name + " = ", rank - wanted + i);
        cx_.require(g.apply(Op::equal, {expected, size}), ErrorKind::shape, message,
                    {expected, size});
        size = expected;
    }
    if (!annotation.leading_axes) sizes.erase(sizes.begin(), sizes.end() - wanted);
    return sizes;
}

std::vector<Value> Signature::accept(std::vector<Value> arguments) {
    refuse_bad_names();
    bind_type_variables(arguments);
    sizes_.assign(arguments.size(), {});
    const bool is_fn = definition_.kind == dsl::DefinitionKind::fn;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const dsl::Parameter& parameter = definition_.parameters[i];
        const std::string role =
            function_.name.starts_with('_') && function_.scope->is_library
                ? "an argument"
                : fmt::format("'{}' of '{}'", parameter.name.text, function_.name);
        const bool is_optional =
            parameter.default_value &&
            std::holds_alternative<dsl::NoneLiteral>(parameter.default_value->node);
        if (!parameter.annotation || (is_optional && arguments[i].as<None>() != nullptr)) continue;
        const Array x = as_array(cx_, arguments[i], role);
        if (!is_fn || is_passed_whole(parameter))
            sizes_[i] = accept_shape(x, *parameter.annotation, role, false);
        arguments[i] = accept_type(x, *parameter.annotation, role);
    }
    return arguments;
}

Value Signature::accept_result(const Value& result) {
    if (!definition_.result) return result;
    const std::vector<dsl::Annotation>& annotations = definition_.result->items;
    const bool is_tuple = result.as<Tuple>() != nullptr;
    std::vector<Value> items = items_of(result);
    if (items.size() != annotations.size() || (is_tuple && !definition_.result->is_tuple)) {
        cx_.fail(ErrorKind::type, fmt::format("'{}' must return {}, and returns {}", function_.name,
                                              definition_.result->span.text(), to_string(result)));
    }
    for (std::size_t i = 0; i < items.size(); ++i) {
        const std::string role = is_tuple ? fmt::format("result {} of '{}'", i + 1, function_.name)
                                          : fmt::format("the result of '{}'", function_.name);
        const Array x = as_array(cx_, items[i], role);
        accept_shape(x, annotations[i], role, true);
        items[i] = accept_type(x, annotations[i], role);
    }
    return is_tuple ? Value{Tuple{items, result.as<Tuple>()->names}} : items[0];
}

}  // namespace gk::check
