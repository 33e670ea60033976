// How a kernel's loads and stores move through memory, which is what schedules are chosen by.
#pragma once

#include <vector>

#include "compiler/ir/kernel_builder.hpp"

namespace gk::plan {

struct Access {
    ir::BufferId buffer = 0;
    ir::ValueId offset = 0;
    int bytes = 0;  ///< of an element
    bool is_store = false;
    ir::AxisSet axes = 0;      ///< that its address varies with
    ir::AxisSet adjacent = 0;  ///< along which it takes steps of a few elements
    bool overlaps = false;     ///< two axes both take steps of one element

    [[nodiscard]] bool varies_with(const ir::Axis& axis) const { return ir::has(axes, axis); }
    [[nodiscard]] bool runs_along(const ir::Axis& axis) const { return ir::has(adjacent, axis); }
};

/// How far a step along the axis moves that value, if it is a sum of multiples. Otherwise 0.
ir::Size step_along(const ir::Kernel& kernel, ir::ValueId sum, const ir::Axis& axis,
                    ir::Tracer& tracer);

class Accesses {
public:
    explicit Accesses(const ir::Kernel& kernel);

    std::vector<Access> all;
    std::int64_t operations = 0;  ///< in the body, at one point
    bool has_loop = false;
    bool has_nest = false;
    bool has_position = false;
    ir::AxisSet position_axes = 0;  ///< that some checked index varies with
    bool has_random = false;
    bool has_scatter = false;
    bool has_tally = false;
    bool reads_what_it_writes = false;
    int passes = 0;  ///< over a row

    /// The bytes at each point that go by neighbours along the axis, of those that vary with all
    /// axes.
    [[nodiscard]] int weight(const ir::Axis& axis) const;
    /// The bytes that are loaded afresh at each point.
    [[nodiscard]] int loaded_bytes() const;
    /// The buffers of which each point has an element to itself, and touches it once in a pass.
    [[nodiscard]] std::vector<ir::BufferId> touched_once() const;
    /// Whether some load's next point is its next row's first, as in a sum over windows.
    [[nodiscard]] bool slides(const ir::Axis& rows, const ir::Axis& points) const;
    /// Whether a point's work has a loop or a nest, and so is no straight line.
    [[nodiscard]] bool repeats() const { return has_loop || has_nest; }
    [[nodiscard]] bool varies_fully(const Access& access) const { return access.axes == domain_; }

private:
    ir::AxisSet domain_;
};

}  // namespace gk::plan
