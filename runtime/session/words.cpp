#include "runtime/session/words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "dsl/literal.hpp"
#include "dsl/parser.hpp"

namespace gk::runtime {
namespace {

/// Reads a number, or a list whose items are alike.
class ListReader {
public:
    explicit ListReader(std::string text) : text_(std::move(text)) {}

    std::vector<ir::Scalar> numbers;

    /// The shape of the whole text, unless it is something else.
    std::optional<std::vector<std::int64_t>> read() {
        auto shape = read_item(0);
        return at_ == text_.size() ? shape : std::nullopt;
    }

private:
    bool is_next(char wanted) {
        at_ = std::min(text_.find_first_not_of(' ', at_), text_.size());
        return at_ < text_.size() && text_[at_] == wanted;
    }

    bool take(char wanted) {
        if (!is_next(wanted)) return false;
        ++at_;
        return true;
    }

    std::optional<std::vector<std::int64_t>> read_item(int depth) {
        if (depth == ir::max_rank || !take('[')) return read_number();
        if (take(']')) return std::vector<std::int64_t>{0};
        auto shape = read_item(depth + 1);
        std::int64_t count = 1;
        for (; shape && take(',') && !is_next(']'); ++count) {
            if (read_item(depth + 1) != shape) return std::nullopt;
        }
        if (!shape || !take(']')) return std::nullopt;
        shape->insert(shape->begin(), count);
        return shape;
    }

    std::optional<std::vector<std::int64_t>> read_number() {
        const std::size_t end = std::min(text_.find_first_of(", ]", at_), text_.size());
        const std::optional<ir::Scalar> number = parse_scalar(text_.substr(at_, end - at_));
        if (!number) return std::nullopt;
        numbers.push_back(*number);
        at_ = end;
        return std::vector<std::int64_t>{};
    }

    std::string text_;
    std::size_t at_ = 0;
};

/// The type that holds all of them untyped, unless they mix `bool`s with numbers.
std::optional<ir::DType> common_type(std::span<const ir::Scalar> numbers) {
    using ir::DType;
    const auto count = [&](DType type) {
        return std::ranges::count(numbers, type, &ir::Scalar::dtype);
    };
    if (count(DType::boolean) == 0) return count(DType::f64) > 0 ? DType::f64 : DType::i64;
    return count(DType::boolean) == std::ssize(numbers) ? std::optional(DType::boolean)
                                                        : std::nullopt;
}

/// One such as 1.5-2j, of that type or else untyped.
std::optional<Value> read_complex(const std::string& text, std::optional<ir::DType> given) {
    if (!text.ends_with('j') || (given && !is_complex(*given))) return std::nullopt;
    std::size_t sign = text.find_last_of("+-");
    if (sign != std::string::npos && sign > 1 && text[sign - 1] == 'e')
        sign = text.find_last_of("+-", sign - 1);
    if (sign == std::string::npos) sign = 0;
    const std::size_t start = text[sign] == '+' ? sign + 1 : sign;
    const std::optional<ir::Scalar> real = parse_scalar(sign == 0 ? "0" : text.substr(0, sign));
    const std::optional<ir::Scalar> imaginary =
        parse_scalar(text.substr(start, text.size() - start - 1));
    if (!real || !imaginary) return std::nullopt;
    const ir::DType part = part_type(given.value_or(ir::DType::c128));
    Value number = Value::complex(real->cast(part), imaginary->cast(part));
    number.description.untyped = !given;
    return number;
}

/// Of that type, or else untyped.
std::optional<Value> read_numbers(const std::string& text, std::optional<ir::DType> given = {}) {
    ListReader reader(text);
    const std::optional<std::vector<std::int64_t>> shape = reader.read();
    const std::optional<ir::DType> type = given ? given : common_type(reader.numbers);
    if (!shape || !type) return std::nullopt;
    for (ir::Scalar& number : reader.numbers) number = number.cast(*type);
    Value value = shape->empty() ? Value::number(reader.numbers[0])
                                 : Value::list(*type, *shape, std::move(reader.numbers));
    if (given) value.description.untyped = false;
    return value;
}

std::string nested(std::span<const ir::Scalar> numbers, std::span<const std::int64_t> shape) {
    // An f32's shortest digits might round twice on their way back.
    if (shape.empty())
        return to_string(is_float(numbers[0].dtype) ? numbers[0].cast(ir::DType::f64) : numbers[0]);
    std::vector<std::string> items;
    for (std::int64_t i = 0; i < shape[0]; ++i) {
        const std::size_t each = numbers.size() / shape[0];
        items.push_back(nested(numbers.subspan(i * each, each), shape.subspan(1)));
    }
    return fmt::format("[{}]", fmt::join(items, ","));
}

/// The text between the separators that stand outside all brackets and quotes, without its spaces.
std::vector<std::string> split_outside(std::string_view text, char separator) {
    std::vector<std::string> parts(1);
    int depth = 0;
    bool is_quoted = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (c == separator && depth == 0 && !is_quoted) {
            parts.emplace_back();
            continue;
        }
        parts.back() += c;
        if (is_quoted && c == '\\' && at + 1 < text.size()) parts.back() += text[++at];
        if (c == '"') is_quoted = !is_quoted;
        if (!is_quoted) depth += c == '(' || c == '[' ? 1 : c == ')' || c == ']' ? -1 : 0;
        if (depth > dsl::max_nesting) throw std::invalid_argument("an argument nests too deep");
    }
    for (std::string& part : parts) {
        part.erase(0, part.find_first_not_of(' '));
        part.erase(part.find_last_not_of(' ') + 1);
    }
    return parts;
}

std::string unquoted(const std::string& word) {
    if (word.size() < 2 || !word.starts_with('"') || !word.ends_with('"')) return word;
    return dsl::string_literal(
        {dsl::make_source("<argument>", word), 0, static_cast<std::uint32_t>(word.size())});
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
        const auto* integer = std::get_if<dsl::IntLiteral>(&number.node);
        if (integer == nullptr) return std::nullopt;
        const std::uint64_t magnitude = integer->value;
        if (magnitude > std::uint64_t{INT64_MAX} + (negative ? 1 : 0)) return std::nullopt;
        return Scalar{ir::DType::i64, negative ? 0 - magnitude : magnitude};
    } catch (const dsl::ScriptError&) {
        return std::nullopt;
    }
}

Value parse_list(const std::string& text) {
    const std::optional<Value> list = read_numbers(text);
    if (!list || list->description.rank != 1)
        throw std::invalid_argument(
            fmt::format("'{}' is not a flat list of numbers, such as [1, 2.5]", text));
    return *list;
}

std::optional<Value> parse_complex(const std::string& text) { return read_complex(text, {}); }

std::optional<Value> parse_example(const std::string& text) {
    const std::size_t open = std::min(text.find('('), text.size());
    const std::optional<ir::DType> type =
        text.ends_with(')') ? ir::dtype_named(text.substr(0, open)) : std::nullopt;
    const std::string numbers = type ? text.substr(open + 1, text.size() - open - 2) : text;
    if (std::optional<Value> number = read_complex(numbers, type)) return number;
    if (!type && !text.starts_with('[')) return std::nullopt;
    std::optional<Value> value =
        type && is_complex(*type) ? std::nullopt : read_numbers(numbers, type);
    if (!value)
        throw std::invalid_argument(fmt::format(
            "'{}' is not a list of numbers, such as [[1, 2], [3, 4]] or f32([1, 2])", text));
    return value;
}

std::optional<Value> parse_tuple(const std::string& text,
                                 const std::function<Value(const std::string&)>& parse_item) {
    if (!text.starts_with('(') || !text.ends_with(')')) return std::nullopt;
    std::vector<std::string> parts = split_outside(text.substr(1, text.size() - 2), ',');
    if (parts.size() == 1 && split_outside(parts[0], '=').size() == 1) return std::nullopt;
    if (parts.back().empty()) parts.pop_back();
    std::vector<Value> items;
    std::vector<std::string> names;
    for (const std::string& part : parts) {
        const std::vector<std::string> sides = split_outside(part, '=');
        if (sides.size() == 2 && std::ranges::count(names, unquoted(sides[0])) == 0)
            names.push_back(unquoted(sides[0]));
        items.push_back(parse_item(sides.back()));
        if (names.size() != (sides.size() == 1 ? 0 : items.size())) {
            throw std::invalid_argument(fmt::format(
                "in '{}', either each item has a name of its own, as in (w=1, b=2), or none has",
                text));
        }
    }
    return Value::tuple(items, std::move(names));
}

std::string as_example(const Value& value) {
    using Kind = check::Description::Kind;
    const check::Description& type = value.description;
    if (type.kind == Kind::array)
        return fmt::format("{}[{}]", name_of(type.dtype), fmt::join(value.shape(), ","));
    if (value.is_tuple()) {
        std::vector<std::string> items;
        for (const Value& item : value.items()) items.push_back(as_example(item));
        return check::spell_tuple(items, type.names);
    }
    if (type.kind == Kind::dtype) return std::string(name_of(type.dtype));
    if (!value.is_numeric()) return type.kind == Kind::none ? "None" : type.text;
    const std::string numbers = is_complex(type.dtype)
                                    ? to_string(value.numbers()[0], value.numbers()[1])
                                    : nested(value.numbers(), type.shape);
    const bool is_typed = !type.untyped && type.dtype != ir::DType::boolean;
    return is_typed ? fmt::format("{}({})", name_of(type.dtype), numbers) : numbers;
}

Value described_array(const std::string& text) {
    const auto refusal = [&] {
        return std::invalid_argument(
            fmt::format("'{}' is not a type and a shape, such as f32[4096,512]", text));
    };
    const std::size_t open = std::min(text.find('['), text.size());
    const std::optional<ir::DType> type = ir::dtype_named(text.substr(0, open));
    const std::optional<Value> sizes = read_numbers(text.substr(open));
    if (!type || !sizes || sizes->description.rank != 1 || sizes->size() > ir::max_rank)
        throw refusal();
    std::vector<std::int64_t> shape;
    double elements = 1;
    for (const ir::Scalar& size : sizes->numbers()) {
        if (size.dtype != ir::DType::i64 || size.as_int() < 0) throw refusal();
        elements *= std::max(static_cast<double>(shape.emplace_back(size.as_int())), 1.0);
    }
    if (elements > 0x1p48) throw refusal();
    return {check::Description::array(*type, static_cast<int>(shape.size())),
            {{dense_facts(shape)}}};
}

}  // namespace gk::runtime
