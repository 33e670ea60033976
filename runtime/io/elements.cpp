#include "runtime/io/elements.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <limits>

namespace gk::io {
namespace {

__int128 integer_of(ir::Scalar value) {
    return is_signed(value.dtype) ? __int128{value.as_int()} : __int128{value.bits};
}

template <std::size_t Width>
void copy_spaced(std::span<const std::byte> elements, std::byte* to, std::int64_t stride) {
    for (std::size_t at = 0; at < elements.size(); at += Width)
        std::memcpy(to + at * stride, &elements[at], Width);
}

}  // namespace

std::optional<ir::Scalar> converted(ir::Scalar value, ir::DType type) {
    const ir::Scalar result = value.cast(type);
    const double real = value.as_float();
    bool is_kept = false;
    if (is_eight_bit_float(type)) {
        const double largest =
            ir::Scalar::of_float(std::numeric_limits<float>::max(), type).as_float();
        is_kept = std::isnan(real) || std::abs(real) <= largest || result.as_float() == real;
    } else if (is_float(type)) {
        is_kept = std::isinf(result.as_float()) == std::isinf(real);
    } else if (is_float(value.dtype)) {
        is_kept = std::abs(real) < 0x1p64 && real == std::trunc(real) &&
                  static_cast<__int128>(real) == integer_of(result);
    } else {
        is_kept = integer_of(value) == integer_of(result);
    }
    return is_kept ? std::optional(result) : std::nullopt;
}

void ArrayFiller::convert(const std::byte* from, std::byte* to) const {
    if (is_complex(in_file_) && !is_complex(type_))
        throw Error(fmt::format("it holds complex numbers, which {} cannot hold", name_of(type_)));
    const ir::DType given = part_type(in_file_);
    const ir::DType wanted = part_type(type_);
    for (int part = 0; part < part_count(type_); ++part, to += size_of(wanted)) {
        const ir::Scalar value =
            part < part_count(in_file_)
                ? ir::Scalar::read(from + std::ptrdiff_t{part} * size_of(given), given)
                : ir::Scalar{};
        const std::optional<ir::Scalar> element = converted(value, wanted);
        if (!element) {
            throw Error(fmt::format("it holds {}, which {} cannot hold; load it as {} and cast",
                                    to_string(value), name_of(type_), name_of(in_file_)));
        }
        std::memcpy(to, &element->bits, size_of(wanted));
    }
}

void ArrayFiller::put(std::span<const std::byte> elements, std::int64_t first,
                      std::int64_t stride) const {
    const int width = size_of(type_);
    std::byte* const to = data_ + first * width;
    if (converts()) {
        const int file_width = size_of(in_file_);
        for (std::int64_t i = 0; i < std::ssize(elements) / file_width; ++i)
            convert(&elements[i * file_width], to + i * stride * width);
    } else if (stride == 1) {
        std::memcpy(to, elements.data(), elements.size());
    } else {
        (width == 1   ? copy_spaced<1>
         : width == 2 ? copy_spaced<2>
         : width == 4 ? copy_spaced<4>
         : width == 8 ? copy_spaced<8>
                      : copy_spaced<16>)(elements, to, stride);
    }
}

}  // namespace gk::io
