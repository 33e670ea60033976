// Fourier transforms, by the sums that define them.
#include <cmath>
#include <complex>
#include <numbers>

#include "tests/reference/evaluator.hpp"

namespace gk::reference {
namespace {

using ir::FourierKind;
using Complex = std::complex<long double>;

constexpr std::int64_t max_terms = 1 << 22;
/// The roundings that each halving of the length may add, also where a prime one is padded.
constexpr double roundings_a_level = 8;

/// A row of the source, made whole if it is half a spectrum.
struct Row {
    Row(const Tensor& source, std::int64_t row, FourierKind kind, std::int64_t length) {
        for (std::int64_t i = 0; i < length; ++i) {
            const bool is_mirrored = kind == FourierKind::to_real && 2 * i > length;
            const bool is_real = kind == FourierKind::from_real ||
                                 (kind == FourierKind::to_real && (i == 0 || 2 * i == length));
            const std::int64_t place = row * source.shape.back() + (is_mirrored ? length - i : i);
            const Element real = source.elements[place];
            const Element imaginary = is_real ? Element{} : source.imaginary[place];
            numbers.emplace_back(real.number(), (is_mirrored ? -1 : 1) * imaginary.number());
            magnitude += std::abs(real.number()) + std::abs(imaginary.number());
            radius += real.radius + imaginary.radius;
        }
    }

    std::vector<Complex> numbers;
    double magnitude = 0;
    double radius = 0;
};

}  // namespace

Tensor fourier(const ir::Node& node, const std::vector<Tensor>& values) {
    const ir::FourierParts parts(node);
    const Tensor& source = values[parts.source];
    const std::int64_t length = values[parts.length].integer();
    const ir::DType type = part_type(node.dtype);
    Tensor result{source.shape};
    result.shape.back() = values[parts.count].integer();
    require(count(result.shape) * length <= max_terms, "a transform is too long");
    const bool is_forward =
        parts.kind == FourierKind::forward || parts.kind == FourierKind::from_real;
    const long double step = (is_forward ? -2 : 2) * std::numbers::pi_v<long double> / length;
    std::vector<Complex> turns;
    for (std::int64_t i = 0; i < length; ++i) turns.push_back(std::polar(1.0L, step * i));

    for (std::int64_t index = 0; index < count(result.shape) / result.shape.back(); ++index) {
        const Row row(source, index, parts.kind, length);
        const double error = roundings_a_level * (std::log2(length) + 1) * epsilon(type) *
                             (row.magnitude + length * smallest(type));
        const bool is_in_range = row.magnitude * length < largest(type);
        const auto element = [&](long double part) {
            return Element{ir::Scalar::of_float(static_cast<double>(part), type),
                           is_in_range ? row.radius + error : anything};
        };
        for (std::int64_t bin = 0; bin < result.shape.back(); ++bin) {
            Complex sum = 0;
            for (std::int64_t i = 0; i < length; ++i)
                sum += row.numbers[i] * turns[bin * i % length];
            result.elements.push_back(element(sum.real()));
            if (is_complex(node.dtype)) result.imaginary.push_back(element(sum.imag()));
        }
    }
    return result;
}

}  // namespace gk::reference
