#include "runtime/device/kernel_table.hpp"

namespace gk::device {
namespace {

/// Past this many, kernels that no plan holds are unloaded.
constexpr std::size_t max_idle_kernels = 2048;

}  // namespace

KernelTable::KernelTable(std::shared_ptr<cache::ModuleCache> cache, Loader loader)
    : cache_(cache ? std::move(cache) : std::make_shared<cache::ModuleCache>()),
      loader_(std::move(loader)) {}

std::vector<KernelPtr> KernelTable::load(const cache::Compiler& compiler,
                                         std::span<const std::string> sources,
                                         const StopSignal& stop) {
    const auto modules = cache_->get(compiler, sources, stop);
    const std::scoped_lock lock(mutex_);
    if (loaded_.size() > max_idle_kernels)
        std::erase_if(loaded_, [](const auto& entry) { return entry.second.use_count() <= 1; });
    std::vector<KernelPtr> kernels;
    for (std::size_t i = 0; i < sources.size(); ++i) {
        const cache::Key key = cache::Key::of(compiler, sources[i]);
        KernelPtr& kernel = loaded_[key];
        try {
            if (!kernel) kernel = loader_(*modules[i]);
        } catch (const Error&) {
            cache_->forget(key);
            kernel = loader_(*cache_->get(compiler, sources[i]));
        }
        kernels.push_back(kernel);
    }
    return kernels;
}

}  // namespace gk::device
