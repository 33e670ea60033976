// A device's loaded kernels, by the hash of their source.
#pragma once

#include <map>
#include <mutex>

#include "runtime/device/device.hpp"

namespace gk::device {

using KernelPtr = std::shared_ptr<const Kernel>;

class KernelTable {
public:
    /// Throws an `Error` for a module that the device refuses.
    using Loader = std::function<KernelPtr(const cache::Module&)>;

    KernelTable(std::shared_ptr<cache::ModuleCache> cache, Loader loader);

    /// A module that is refused is compiled again, once.
    std::vector<KernelPtr> load(const cache::Compiler& compiler,
                                std::span<const std::string> sources, const StopSignal& stop);

    [[nodiscard]] cache::ModuleCache& cache() const { return *cache_; }

private:
    std::shared_ptr<cache::ModuleCache> cache_;
    Loader loader_;
    std::mutex mutex_;
    std::map<cache::Key, KernelPtr> loaded_;
};

}  // namespace gk::device
