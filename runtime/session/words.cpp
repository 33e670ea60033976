#include "runtime/session/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <sstream>

#include "dsl/literal.hpp"

namespace gk::runtime {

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

std::optional<Value> described_array(const std::string& text) {
    const std::size_t open = text.find('[');
    const std::optional<ir::DType> type = ir::dtype_named(text.substr(0, open));
    if (!type || open == std::string::npos || !text.ends_with(']')) return std::nullopt;
    std::vector<std::int64_t> shape;
    double elements = 1;
    std::istringstream sizes(text.substr(open + 1, text.size() - open - 2));
    for (std::string item; std::getline(sizes >> std::ws, item, ',');) {
        const std::optional<ir::Scalar> size = parse_scalar(item);
        if (size && size->dtype == ir::DType::i64)
            elements *= std::max(static_cast<double>(size->as_int()), 1.0);
        if (!size || size->dtype != ir::DType::i64 || size->as_int() < 0 ||
            shape.size() == ir::max_rank || elements > 0x1p48) {
            throw std::invalid_argument(
                fmt::format("'{}' is not a type and a shape, such as f32[4096,512]", text));
        }
        shape.push_back(size->as_int());
    }
    return Value{check::Description::array(*type, static_cast<int>(shape.size())),
                 {{dense_facts(shape)}}};
}

}  // namespace gk::runtime
