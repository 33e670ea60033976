#include "runtime/session/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>

#include "runtime/session/format.hpp"

namespace gk::runtime {
namespace {

constexpr std::int64_t chunk = 1 << 18;

/// Holds every integer and float of the language exactly.
long double exact(ir::Scalar value) {
    if (is_float(value.dtype)) return value.as_float();
    return is_signed(value.dtype) ? static_cast<long double>(value.as_int())
                                  : static_cast<long double>(value.bits);
}

/// One element: its value, or its two parts.
using Parts = std::span<const ir::Scalar>;

std::complex<long double> exact(Parts parts) {
    return {exact(parts[0]), parts.size() > 1 ? exact(parts[1]) : 0};
}

std::string spelled(Parts parts) {
    return parts.size() > 1 ? to_string(parts[0], parts[1]) : to_string(parts[0]);
}

bool is_close(std::complex<long double> a, std::complex<long double> b, Tolerance tolerance) {
    const auto is_nan = [](auto z) { return std::isnan(z.real()) || std::isnan(z.imag()); };
    if (a == b || (is_nan(a) && is_nan(b))) return true;
    return std::isfinite(std::abs(a)) && std::isfinite(std::abs(b)) &&
           std::abs(a - b) <= tolerance.absolute + tolerance.relative * std::abs(b);
}

std::string place_of(std::int64_t position, const std::vector<std::int64_t>& shape) {
    std::vector<std::int64_t> index(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
        index[axis] = position % shape[axis];
    return shape.empty() ? "" : fmt::format("at [{}], ", fmt::join(index, ", "));
}

std::optional<std::string> first_numeric_difference(Executor& executor, const Value& a,
                                                    const Value& b, Tolerance tolerance) {
    const bool against_scalar = b.description.rank == 0;
    if (!against_scalar && a.shape() != b.shape()) {
        return fmt::format("the shapes are [{}] and [{}]", fmt::join(a.shape(), ", "),
                           fmt::join(b.shape(), ", "));
    }
    const ir::DType found_type = a.description.dtype;
    const ir::DType wanted_type = b.description.dtype;
    const bool rounds = b.description.untyped && is_inexact(wanted_type) &&
                        is_inexact(found_type) && !is_eight_bit_float(found_type);
    const auto element = [](Parts all, ir::DType type, std::int64_t i) {
        return all.subspan(i * part_count(type), part_count(type));
    };
    for (std::int64_t first = 0; first < a.size(); first += chunk) {
        const std::int64_t count = std::min(chunk, a.size() - first);
        const std::vector<ir::Scalar> all_found = a.elements(executor, first, count);
        std::vector<ir::Scalar> wanted =
            against_scalar ? b.elements(executor, 0, 1) : b.elements(executor, first, count);
        if (rounds) {
            for (ir::Scalar& part : wanted) part = part.cast(part_type(found_type));
        }
        for (std::int64_t i = 0; i < count; ++i) {
            const Parts found = element(all_found, found_type, i);
            const Parts expected = element(wanted, wanted_type, against_scalar ? 0 : i);
            if (std::ranges::equal(found, expected) ||
                is_close(exact(found), exact(expected), tolerance))
                continue;
            std::string text =
                fmt::format("{}found {} and expected {}", place_of(first + i, a.shape()),
                            spelled(found), spelled(expected));
            if (found_type != wanted_type && !b.description.untyped)
                text += fmt::format(" ({} and {})", name_of(found_type), name_of(wanted_type));
            return text;
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::string> first_difference(Executor& executor, const Value& a, const Value& b,
                                            Tolerance tolerance) {
    if (a.is_numeric() && b.is_numeric())
        return first_numeric_difference(executor, a, b, tolerance);
    const std::vector<Value> left = a.items();
    const std::vector<Value> right = b.items();
    const std::vector<std::string>& names = a.description.names;
    const bool names_differ = a.is_record() && b.is_record() && names != b.description.names;
    if (left.empty() || left.size() != right.size() || names_differ) {
        if (a.description == b.description) return std::nullopt;
        return fmt::format("found {:.200} and expected {:.200}", format_value(executor, a),
                           format_value(executor, b));
    }
    for (std::size_t i = 0; i < left.size(); ++i) {
        if (const auto difference = first_difference(executor, left[i], right[i], tolerance))
            return fmt::format("in item {}, {}", a.is_record() ? names[i] : std::to_string(i),
                               *difference);
    }
    return std::nullopt;
}

}  // namespace gk::runtime
