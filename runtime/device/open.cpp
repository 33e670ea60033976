#include <fmt/core.h>

#include <charconv>

#include "runtime/device/cpu/cpu_device.hpp"
#include "runtime/device/cuda/cuda_device.hpp"

namespace gk::device {

std::shared_ptr<Device> open(const std::string& name, const Options& options) {
    constexpr std::string_view prefix = "cuda:";
    if (name == "cpu") return open_cpu(options);
    if (name == "cuda") return open_cuda(0, options);
    if (name == "auto") {
        try {
            return open_cuda(0, options);
        } catch (const Error&) {
            // Also for a GPU that another process holds, or has filled.
            return open_cpu(options);
        }
    }
    if (name.starts_with(prefix)) {
        unsigned short ordinal = 0;
        const auto [end, error] =
            std::from_chars(name.data() + prefix.size(), name.data() + name.size(), ordinal);
        if (error == std::errc{} && end == name.data() + name.size())
            return open_cuda(ordinal, options);
    }
    throw std::invalid_argument(
        fmt::format("there is no device '{}': choose auto, cpu, cuda or cuda:N", name));
}

std::string describe_devices(const Options& options) {
    return describe_cuda(options) + describe_cpu(options);
}

}  // namespace gk::device
