// The calls that move values between the device and the host: load, print, save and the comparing
// assertions.
#include <fmt/format.h>

#include <algorithm>

#include "runtime/session/compare.hpp"
#include "runtime/session/files.hpp"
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

void Session::execute_host_call(const dsl::Call& call, const dsl::Span& span) {
    if (call.callee.text == "print") {
        print(call, span);
    } else if (call.callee.text == "save") {
        save(call, span);
    } else if (call.callee.text == "plot" || call.callee.text == "show") {
        draw(call, span);
    } else {
        assert_near(call, span);
    }
}

void Session::print(const dsl::Call& call, const dsl::Span& span) {
    if (!call.arguments.empty() && call.arguments.back().name)
        dsl::fail(ErrorKind::argument, span, "'print' takes no arguments by name");
    const std::size_t width = options_.line_width();
    std::string line;
    for (const Value& value : evaluate(expressions_of(call), Use::print)) {
        // A matrix starts a line of its own, so that its rows line up.
        const std::string text = format_value(executor_, value, width);
        const std::size_t column = line.size() - (line.rfind('\n') + 1);
        const bool needs_line = text.find('\n') != std::string::npos ||
                                (text.starts_with('[') && column + text.size() > width);
        line += (value.is_numeric() && needs_line ? "\n" : " ") + text;
    }
    options_.print(line.empty() ? line : line.substr(1));
}

Value Session::load_file(const std::string& path, const check::FilePart& part,
                         const dsl::Span& blame) {
    return load_value(executor_, path, part, blame);
}

void Session::save(const std::string& path,
                   const std::vector<std::pair<std::string, Value>>& values,
                   const dsl::Span& blame) {
    require_files(blame);
    save_values(executor_, path, values, blame);
}

void Session::save(const dsl::Call& call, const dsl::Span& span) {
    const std::vector<dsl::Argument>& arguments = call.arguments;
    if (arguments.size() < 2 || arguments[0].name || (arguments.size() > 2 && !arguments[1].name)) {
        dsl::fail(ErrorKind::argument, span,
                  "'save' takes a path, and then one array or record, or several by name",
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

std::vector<std::optional<Value>> Session::host_arguments(
    const dsl::Call& call, const dsl::Span& span, const std::vector<std::string>& parameters,
    std::size_t required, Use use) {
    const auto refuse = [&] {
        dsl::fail(ErrorKind::argument, span,
                  fmt::format("'{}' takes ({})", call.callee.text, fmt::join(parameters, ", ")));
    };
    std::vector<Value> values = evaluate(expressions_of(call), use);
    std::vector<std::optional<Value>> given(parameters.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
        const auto& name = call.arguments[i].name;
        const std::size_t at =
            name ? std::ranges::find(parameters, name->text) - parameters.begin() : i;
        if (at >= given.size() || std::exchange(given[at], std::move(values[i]))) refuse();
    }
    if (!std::ranges::all_of(std::span(given).first(required), &std::optional<Value>::has_value))
        refuse();
    return given;
}

void Session::assert_near(const dsl::Call& call, const dsl::Span& span) {
    const std::string& callee = call.callee.text;
    const bool is_exact = callee == "assert_equal";
    const std::vector<std::string> parameters =
        is_exact ? std::vector<std::string>{"a", "b"}
                 : std::vector<std::string>{"a", "b", "rtol", "atol"};
    const std::vector<std::optional<Value>> given =
        host_arguments(call, span, parameters, 2, Use::compare);
    const auto number = [&](std::size_t at, double missing) {
        if (!given[at]) return missing;
        if (!given[at]->is_numeric() || given[at]->description.rank != 0 ||
            is_complex(given[at]->description.dtype))
            dsl::fail(ErrorKind::type, span,
                      fmt::format("{} must be a real number", parameters[at]));
        return given[at]->elements(executor_, 0, 1)[0].cast(ir::DType::f64).as_float();
    };
    const Tolerance tolerance =
        is_exact ? Tolerance{} : Tolerance{number(2, 1e-5), number(3, 1e-8)};
    if (const auto difference = first_difference(executor_, *given[0], *given[1], tolerance)) {
        dsl::fail(ErrorKind::assertion, span, fmt::format("{} failed: {}", callee, *difference));
    }
}

}  // namespace gk::runtime
