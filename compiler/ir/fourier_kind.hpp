// The discrete Fourier transforms that a library does for gk.
#pragma once

#include <cstdint>
#include <string_view>

namespace gk::ir {

/// Each goes along rows, and scales nothing. A row of `length` real numbers has a spectrum of
/// `length / 2 + 1` complex ones.
enum class FourierKind : std::uint8_t {
    forward,
    inverse,
    from_real,  ///< forward
    to_real,    ///< inverse
};

constexpr std::string_view name_of(FourierKind kind) {
    return kind == FourierKind::forward     ? "forward"
           : kind == FourierKind::inverse   ? "inverse"
           : kind == FourierKind::from_real ? "from_real"
                                            : "to_real";
}

}  // namespace gk::ir
