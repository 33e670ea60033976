// Launch to source text.
#pragma once

#include <string>

#include "compiler/plan/plan.hpp"
#include "support/stop_signal.hpp"

namespace gk::codegen {

std::string print_cuda(const plan::Launch& launch);
std::string print_cpu(const plan::Launch& launch);

/// Self-contained CUDA C++ or C++, by the launch's schedule. Its entry point is `gk_kernel`.
inline std::string print(const plan::Launch& launch) {
    return std::holds_alternative<plan::CudaSchedule>(launch.schedule) ? print_cuda(launch)
                                                                       : print_cpu(launch);
}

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
