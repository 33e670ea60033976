#include "compiler/check/builtins/builtin.hpp"

#include <algorithm>

#include "compiler/check/lists.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

std::vector<Builtin> all_builtins() {
    std::vector<Builtin> all;
    for (const auto family :
         {elementwise_builtins, reduction_builtins, shape_builtins, axis_builtins, product_builtins,
          maker_builtins, scatter_builtins, sort_builtins, tuple_builtins, effect_builtins,
          gradient_builtins, complex_builtins, library_support_builtins}) {
        std::ranges::move(family(), std::back_inserter(all));
    }
    std::ranges::sort(all, {}, &Builtin::name);
    return all;
}

std::vector<Parameter> parameters_of(const Builtin& builtin, std::size_t given) {
    std::vector<Parameter> parameters;
    bool name_only = false;
    for (std::string_view rest = builtin.parameters; !rest.empty();) {
        const std::string_view item = rest.substr(0, rest.find(", "));
        rest.remove_prefix(std::min(item.size() + 2, rest.size()));
        if (item == "*") {
            name_only = true;
        } else if (item == "...") {
            parameters.resize(std::max(parameters.size(), given), Parameter(parameters.back()));
        } else {
            parameters.push_back({item.substr(0, item.find('=')),
                                  item.find('=') != std::string_view::npos, name_only});
        }
    }
    return parameters;
}

void refuse_misplaced(Context& cx, const Builtin& builtin) {
    const bool at_top = cx.frame == &cx.top;
    if (builtin.place == Place::statement && at_top) {
        cx.fail(ErrorKind::context,
                fmt::format("'{}' gives no value: it is a statement of its own", builtin.name));
    }
    if (builtin.place >= Place::top_level && !at_top) {
        cx.fail(ErrorKind::context, fmt::format("'{}' is for the top level only", builtin.name),
                builtin.place == Place::top_level ? "pass its result as an argument"
                                                  : "return the value, and use it there");
    }
    if (builtin.place == Place::kernels && cx.in_fn() && !cx.frame->scope->is_library) {
        cx.fail(ErrorKind::context, fmt::format("a fn cannot call '{}'", builtin.name),
                "make the definition a kernel");
    }
}

}  // namespace

Arguments::Arguments(Context& cx, std::string_view callee, std::vector<Parameter> parameters,
                     std::span<const Argument> given)
    : cx_(cx),
      callee_(callee),
      parameters_(std::move(parameters)),
      matched_(match_arguments(cx, callee, parameters_, given)) {}

std::string Arguments::role(std::size_t i) const {
    return fmt::format("'{}' of '{}'", parameters_[i].name, callee_);
}

Array Arguments::array(std::size_t i) const { return as_array(cx_, (*this)[i], role(i)); }

Array Arguments::data(std::size_t i) const {
    const Array x = array(i);
    return convert(cx_, x, settled_type(cx_, x.type));
}

NodeId Arguments::integer(std::size_t i) const {
    return integer_argument(cx_, (*this)[i], role(i));
}

std::optional<DType> Arguments::dtype(std::size_t i) const {
    if (!has(i) && parameters_[i].optional) return std::nullopt;
    if (const auto* type = (*this)[i].as<DType>()) return *type;
    cx_.fail(
        ErrorKind::type,
        fmt::format("expected an element type as {}, found {}", role(i), to_string((*this)[i])),
        i > 0 && parameters_[i - 1].name == "shape" && (*this)[i].as<Array>() != nullptr
            ? "a shape is one list, such as [3, 4]"
            : "element types are names, such as f32 and i64");
}

std::string Arguments::string(std::size_t i, std::string missing) const {
    if (!has(i) && parameters_[i].optional) return missing;
    if (const auto* text = (*this)[i].as<std::string>()) return *text;
    cx_.fail(ErrorKind::type,
             fmt::format("expected a string as {}, found {}", role(i), to_string((*this)[i])));
}

std::span<const Function> builtin_functions() {
    static const std::vector<Builtin> builtins = all_builtins();
    static const std::vector<Function> functions = [] {
        std::vector<Function> all;
        for (const Builtin& builtin : builtins)
            all.push_back({.name = std::string(builtin.name), .builtin = &builtin});
        return all;
    }();
    return functions;
}

const Function* find_builtin(std::string_view name) {
    const std::span<const Function> all = builtin_functions();
    const auto found = std::ranges::lower_bound(all, name, {}, &Function::name);
    return found != all.end() && found->name == name ? &*found : nullptr;
}

Value call_builtin(Context& cx, const Builtin& builtin, const std::vector<Argument>& arguments) {
    const bool is_elementwise =
        builtin.place == Place::anywhere ||
        (builtin.place == Place::statement && builtin.check && !cx.at_top_level());
    if (!is_elementwise) refuse_misplaced(cx, builtin);
    const Setting<NodeId> guard(cx.guard, is_elementwise ? cx.guard : cx.scalar_guard());
    const std::vector<Parameter> parameters = parameters_of(builtin, arguments.size());
    const Arguments matched(cx, builtin.name, parameters, arguments);
    if (builtin.place == Place::arrays)
        refuse_single_element(cx, builtin.name, parameters[0].name, matched[0]);
    return builtin.check(cx, matched);
}

}  // namespace gk::check
