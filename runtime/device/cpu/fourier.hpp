// Fourier transforms on the CPU, by pocketfft.
#pragma once

#include "runtime/device/cpu/workers.hpp"
#include "runtime/device/device.hpp"

namespace gk::device {

/// In the calling thread. Throws std::bad_alloc if there is no room for its own scratch memory.
void transform_rows(const FourierShape& shape, const std::byte* source, std::byte* target);

/// Shares the rows among the workers, which must outlive it.
std::shared_ptr<FourierPlan> plan_cpu_fourier(const FourierShape& shape, Workers& workers);

}  // namespace gk::device
