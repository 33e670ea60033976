// Routine to source text.
#pragma once

#include <functional>
#include <string>

#include "compiler/plan/plan.hpp"
#include "support/stop_signal.hpp"

namespace gk::codegen {

/// Self-contained CUDA C++ or C++, by the routine's machine. Its entry point is `gk_kernel`.
/// Given `directive`, each line of the entry point follows what that gives for the line's site.
std::string print(const program::Routine& routine,
                  const std::function<std::string(ir::SiteId)>& directive = {});

inline std::string print(const plan::Launch& launch) { return print(launch.routine); }

/// Of each launch, in order.
inline std::vector<std::string> print(const plan::Plan& plan, const StopSignal& stop = {}) {
    std::vector<std::string> sources;
    for (const plan::Step& step : plan.steps) {
        stop.throw_if_stopped();
        if (const auto* launch = std::get_if<plan::Launch>(&step))
            sources.push_back(print(*launch));
    }
    return sources;
}

}  // namespace gk::codegen
