// Fourier transforms on a GPU, by cuFFT. It is found and loaded for the first plan.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "runtime/device/cuda/context.hpp"
#include "runtime/device/device.hpp"

namespace gk::device::cuda {

/// Chooses the newest, but none of a later CUDA than `driver_version`, unless that is 0. Throws
/// `Unavailable` if there is none.
std::string locate_cufft(const Options& options, int driver_version);

class Cufft {
public:
    /// The context must outlive this and its plans.
    Cufft(const Context& context, const Options& options);

    /// As `Device::plan_fourier`.
    std::shared_ptr<FourierPlan> plan(const FourierShape& shape);

private:
    struct Functions;
    class Plan;

    const Context& context_;
    Options where_;  ///< only what says where the library is
    std::mutex mutex_;
    std::shared_ptr<const Functions> functions_;
    std::list<std::pair<FourierShape, std::shared_ptr<FourierPlan>>> plans_;  ///< the latest first
};

}  // namespace gk::device::cuda
