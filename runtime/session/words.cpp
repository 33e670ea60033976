#include "runtime/session/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <sstream>

#include "dsl/literal.hpp"

namespace gk::runtime {
namespace {

std::optional<std::vector<ir::Scalar>> bracketed(const std::string& text) {
    if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
    std::vector<ir::Scalar> numbers;
    std::istringstream items(text.substr(1, text.size() - 2));
    for (std::string item; std::getline(items >> std::ws, item, ',');) {
        const std::optional<ir::Scalar> number =
            parse_scalar(item.substr(0, item.find_last_not_of(' ') + 1));
        if (!number) return std::nullopt;
        numbers.push_back(*number);
    }
    return numbers;
}

}  // namespace

std::pair<std::string, std::string> split_assignment(const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos)
        throw std::invalid_argument(fmt::format("expected name=value, found '{}'", text));
    return {text.substr(0, equals), text.substr(equals + 1)};
}

std::optional<ir::Scalar> parse_scalar(const std::string& text) {
    using ir::Scalar;
    if (text == "true" || text == "false") return Scalar::of_bool(text == "true");
    const bool negative = text.starts_with('-');
    const std::string digits = text.substr(negative || text.starts_with('+') ? 1 : 0);
    const double sign = negative ? -1 : 1;
    if (digits == "inf") return Scalar::of_float(sign * std::numeric_limits<double>::infinity());
    if (digits == "nan") return Scalar::of_float(std::numeric_limits<double>::quiet_NaN());
    if (digits.find_first_of("0123456789.") != 0) return std::nullopt;
    try {
        const dsl::Expr number = dsl::number_literal(
            {dsl::make_source("", digits), 0, static_cast<std::uint32_t>(digits.size())});
        if (const auto* real = std::get_if<dsl::FloatLiteral>(&number.node))
            return Scalar::of_float(sign * real->value);
        const std::uint64_t magnitude = std::get<dsl::IntLiteral>(number.node).value;
        if (magnitude > std::uint64_t{INT64_MAX} + (negative ? 1 : 0)) return std::nullopt;
        return Scalar{ir::DType::i64, negative ? 0 - magnitude : magnitude};
    } catch (const dsl::ScriptError&) {
        return std::nullopt;
    }
}

Value parse_list(const std::string& text) {
    using ir::DType;
    std::optional<std::vector<ir::Scalar>> items = bracketed(text);
    const auto count = [&](DType type) {
        return std::ranges::count(*items, type, &ir::Scalar::dtype);
    };
    if (!items || (count(DType::boolean) > 0 && count(DType::boolean) < std::ssize(*items)))
        throw std::invalid_argument(
            fmt::format("'{}' is not a flat list of numbers, such as [1, 2.5]", text));
    const DType type = count(DType::boolean) > 0 ? DType::boolean
                       : count(DType::f64) > 0   ? DType::f64
                                                 : DType::i64;
    for (ir::Scalar& item : *items) item = item.cast(type);
    return Value::list(type, {std::ssize(*items)}, *items);
}

Value described_array(const std::string& text) {
    const auto refusal = [&] {
        return std::invalid_argument(
            fmt::format("'{}' is not a type and a shape, such as f32[4096,512]", text));
    };
    const std::size_t open = std::min(text.find('['), text.size());
    const std::optional<ir::DType> type = ir::dtype_named(text.substr(0, open));
    const std::optional<std::vector<ir::Scalar>> sizes = bracketed(text.substr(open));
    if (!type || !sizes || sizes->size() > ir::max_rank) throw refusal();
    std::vector<std::int64_t> shape;
    double elements = 1;
    for (const ir::Scalar& size : *sizes) {
        if (size.dtype != ir::DType::i64 || size.as_int() < 0) throw refusal();
        elements *= std::max(static_cast<double>(shape.emplace_back(size.as_int())), 1.0);
    }
    if (elements > 0x1p48) throw refusal();
    return {check::Description::array(*type, static_cast<int>(shape.size())),
            {{dense_facts(shape)}}};
}

}  // namespace gk::runtime
