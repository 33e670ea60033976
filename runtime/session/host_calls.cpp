// The statements that take values off the device: print, save and the comparing assertions.
#include <fmt/format.h>

#include <algorithm>

#include "runtime/io/io.hpp"
#include "runtime/session/compare.hpp"
#include "runtime/session/format.hpp"
#include "runtime/session/session.hpp"

namespace gk::runtime {
namespace {

using check::Use;
using dsl::ErrorKind;

std::vector<const dsl::Expr*> expressions_of(const dsl::Call& call) {
    std::vector<const dsl::Expr*> expressions;
    for (const dsl::Argument& argument : call.arguments)
        expressions.push_back(argument.value.get());
    return expressions;
}

}  // namespace

const dsl::Call* Session::host_call(const dsl::Stmt& statement) const {
    const auto* expression = std::get_if<dsl::ExprStmt>(&statement.node);
    const auto* call =
        expression != nullptr ? std::get_if<dsl::Call>(&expression->value.node) : nullptr;
    return call != nullptr && check::is_host_call(module_, *call) ? call : nullptr;
}

void Session::execute_host_call(const dsl::Call& call, const dsl::Span& span) {
    if (call.callee.text == "print") {
        print(call, span);
    } else if (call.callee.text == "save") {
        save(call, span);
    } else {
        assert_near(call, span);
    }
}

void Session::print(const dsl::Call& call, const dsl::Span& span) {
    if (!call.arguments.empty() && call.arguments.back().name)
        dsl::fail(ErrorKind::argument, span, "'print' takes no arguments by name");
    std::string line;
    for (const Value& value : evaluate(expressions_of(call), Use::print)) {
        // A matrix starts a line of its own, so that its rows line up.
        const std::string text = format_value(executor_, value);
        line += (value.is_numeric() && text.find('\n') != std::string::npos ? "\n" : " ") + text;
    }
    options_.print(line.empty() ? line : line.substr(1));
}

void Session::save(const std::string& path,
                   const std::vector<std::pair<std::string, Value>>& values,
                   const dsl::Span& blame) {
    std::vector<io::NamedArray> arrays;
    for (const auto& [name, value] : values) {
        if (!value.is_numeric()) {
            dsl::fail(ErrorKind::type, blame,
                      fmt::format("only numbers and arrays can be saved, not {}",
                                  to_string(value.description)),
                      "save several by name, as in save(\"both.npz\", a=x, b=y)");
        }
        arrays.push_back({name, value.to_host(executor_)});
    }
    try {
        io::save(path, arrays);
    } catch (const io::Error& error) {
        dsl::fail(ErrorKind::file, blame, error.what());
    }
}

void Session::save(const dsl::Call& call, const dsl::Span& span) {
    const std::vector<dsl::Argument>& arguments = call.arguments;
    if (arguments.size() < 2 || arguments[0].name || (arguments.size() > 2 && !arguments[1].name)) {
        dsl::fail(ErrorKind::argument, span,
                  "'save' takes a path, and then one array or several by name",
                  "write save(path, x) or save(path, a=x, b=y)");
    }
    std::vector<Value> values = evaluate(expressions_of(call), Use::store);
    if (values[0].description.kind != check::Description::Kind::string) {
        dsl::fail(ErrorKind::type, arguments[0].value->span,
                  fmt::format("expected a path first, found {}", to_string(values[0].description)));
    }
    std::vector<std::pair<std::string, Value>> named;
    for (std::size_t i = 1; i < values.size(); ++i)
        named.emplace_back(arguments[i].name ? arguments[i].name->text : "", std::move(values[i]));
    save(values[0].description.text, named, span);
}

void Session::assert_near(const dsl::Call& call, const dsl::Span& span) {
    const std::string& callee = call.callee.text;
    const bool is_exact = callee == "assert_equal";
    const std::vector<std::string> parameters =
        is_exact ? std::vector<std::string>{"a", "b"}
                 : std::vector<std::string>{"a", "b", "rtol", "atol"};
    const auto refuse = [&] {
        dsl::fail(ErrorKind::argument, span,
                  fmt::format("'{}' takes ({})", callee, fmt::join(parameters, ", ")));
    };
    const std::vector<Value> values = evaluate(expressions_of(call), Use::compare);
    std::vector<const Value*> given(parameters.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
        const auto& name = call.arguments[i].name;
        const std::size_t at =
            name ? std::ranges::find(parameters, name->text) - parameters.begin() : i;
        if (at >= given.size() || std::exchange(given[at], &values[i]) != nullptr) refuse();
    }
    if (given[0] == nullptr || given[1] == nullptr) refuse();
    const auto number = [&](std::size_t at, double missing) {
        if (given[at] == nullptr) return missing;
        if (!given[at]->is_numeric() || given[at]->description.rank != 0)
            dsl::fail(ErrorKind::type, span, fmt::format("{} must be a number", parameters[at]));
        return given[at]->elements(executor_, 0, 1)[0].cast(ir::DType::f64).as_float();
    };
    const Tolerance tolerance =
        is_exact ? Tolerance{} : Tolerance{number(2, 1e-5), number(3, 1e-8)};
    if (const auto difference = first_difference(executor_, *given[0], *given[1], tolerance)) {
        dsl::fail(ErrorKind::assertion, span, fmt::format("{} failed: {}", callee, *difference));
    }
}

}  // namespace gk::runtime
