// A strategy is one way to run a kernel on a device. Each device has a list of them, in
// cuda/strategies.cpp and cpu/strategies.cpp, and a kernel gets the first that applies.
#pragma once

#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "compiler/plan/plan.hpp"

namespace gk::plan {

/// `Work` is a kernel with all that the device's strategies may know of it.
template <typename Work>
struct Strategy {
    /// The names that its launches have in plans. The tests must reach each one.
    std::vector<std::string_view> layouts;
    /// It may take for granted that no strategy before it in the list applies.
    bool (*applies)(const Work&);
    /// Chooses the numbers of a layout, and builds the launch that they describe.
    Launch (*schedule)(const Work&);
};

template <typename Work>
Launch schedule_by_first(std::span<const Strategy<Work>> strategies, const Work& work) {
    for (const Strategy<Work>& strategy : strategies) {
        if (strategy.applies(work)) return strategy.schedule(work);
    }
    throw std::logic_error("no strategy applies to a kernel");
}

}  // namespace gk::plan
