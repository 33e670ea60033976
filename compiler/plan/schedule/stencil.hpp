// A loop of stencil steps, of which one launch makes several passes while a tile stays on the chip.
//
// The arrays that the loop carries are its *fields*. A tile is a window on them, which wraps round
// at their edges. With each pass, a further rim of the tile goes stale, and only the *core* is
// stored.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/plan/schedule/scheduler.hpp"

namespace gk::plan {

inline constexpr int most_stencil_axes = 3;
inline constexpr std::string_view stencil_layout = "several passes";

struct Stencil {
    /// A place or a distance. The kernel's axes are the last ones, and the others have 0.
    using Offset = std::array<int, most_stencil_axes>;

    struct Field {
        ir::ValueId first = 0;  ///< before the first pass
        ir::ValueId next = 0;   ///< after a pass
    };

    /// A `given` value: a field's element before a pass, so far from the point, modulo the sizes.
    struct Neighbour {
        std::size_t field = 0;
        Offset distance{};
        ir::ValueId value = 0;
    };

    /// It has no folds. Its sinks store each field's `next`, in order.
    ir::Kernel kernel;
    std::vector<Field> fields;
    std::vector<Neighbour> neighbours;
    ir::Size passes_left;

    /// How much of a tile goes stale at each end in a pass.
    [[nodiscard]] Offset reach() const;
    [[nodiscard]] int first_axis() const {
        return most_stencil_axes - static_cast<int>(kernel.parallel.size());
    }
    /// Of all the fields at one point.
    [[nodiscard]] int bytes() const;
};

struct SeveralPasses {
    Launch launch;
    ir::Size count;
};

/// Nothing if single passes are about as fast.
std::optional<SeveralPasses> schedule_stencil(const Stencil& stencil, const Target& target);

namespace cuda {
std::optional<SeveralPasses> several_passes(const Stencil& stencil, const Target& target);
}
namespace cpu {
std::optional<SeveralPasses> several_passes(const Stencil& stencil, const Target& target);
}

}  // namespace gk::plan
