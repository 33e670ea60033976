#include "runtime/device/cuda/cuda_device.hpp"

#include <fmt/core.h>

#include <array>

#include "runtime/device/cuda/cuda_stream.hpp"
#include "runtime/device/cuda/cufft.hpp"
#include "runtime/device/cuda/driver.hpp"
#include "runtime/device/cuda/nvrtc.hpp"
#include "runtime/device/kernel_table.hpp"
#include "runtime/device/system.hpp"

namespace gk::device {
namespace {

using namespace cuda;

constexpr int oldest_architecture = 70;

struct Gpu {
    Gpu(const Driver& driver, int ordinal) {
        int count = 0;
        driver.check(driver.device_count(&count), "count the GPUs");
        if (ordinal >= count)
            throw Unavailable(
                fmt::format("there is no cuda:{}: the driver sees {} GPUs", ordinal, count));
        driver.check(driver.device_get(&id, ordinal), "find the GPU");
        std::array<char, 256> text{};
        driver.check(driver.device_name(text.data(), text.size() - 1, id), "name the GPU");
        model = text.data();
        std::size_t memory_bytes = 0;
        driver.check(driver.device_memory(&memory_bytes, id), "measure the GPU's memory");
        const auto attribute = [&](Attribute which) {
            int value = 0;
            driver.check(driver.device_attribute(&value, which, id), "describe the GPU");
            return value;
        };
        limits = {.architecture = 10 * attribute(Attribute::capability_major) +
                                  attribute(Attribute::capability_minor),
                  .processors = attribute(Attribute::processors),
                  .threads_per_block = attribute(Attribute::threads_per_block),
                  .threads_per_processor = attribute(Attribute::threads_per_processor),
                  .shared_bytes_per_block = attribute(Attribute::shared_bytes_per_block),
                  .most_shared_bytes = attribute(Attribute::most_shared_bytes),
                  .blocks_per_grid = attribute(Attribute::blocks_per_grid),
                  .memory_bytes = static_cast<std::int64_t>(memory_bytes)};
        if (limits.architecture < 90) limits.blocks_per_cluster = 1;
        has_pools = attribute(Attribute::memory_pools) != 0;
    }

    int id = 0;
    std::string model;
    plan::DeviceLimits limits;
    bool has_pools = false;
};

/// Each module has one kernel, which is `gk_kernel` unless it is named after a definition.
std::string entry_of(const std::string& ptx) {
    constexpr std::string_view mark = ".visible .entry ";
    const std::size_t at = ptx.find(mark);
    if (at == std::string::npos) return "gk_kernel";
    return ptx.substr(at + mark.size(), ptx.find('(', at) - at - mark.size());
}

class CudaDevice final : public Device {
public:
    CudaDevice(int ordinal, const Options& options)
        : name_(fmt::format("cuda:{}", ordinal)),
          driver_(options.driver_library),
          gpu_(usable(Gpu(driver_, ordinal))),
          compiler_(find_compiler(options)),
          prefers_ptx_(options.load_ptx),
          keeps_spare_blocks_(options.keeps_spare_blocks),
          context_(driver_, gpu_.id),
          own_stream_(new_stream()),
          side_handle_(new_stream()),
          small_pool_(make_pool()),
          large_pool_(make_pool()),
          side_stream_(make_side_stream(context_, pools(), side_handle_.get())),
          stream_(adopt(home_handle(options.stream))),
          kernels_(options.cache,
                   [this](const cache::Module& module) { return CudaDevice::load(module); }),
          cufft_(context_, options) {
        gpu_.limits.wants_line_info = options.line_info || environment("GK_LINE_INFO") == "1";
        if (options.adjust_limits) options.adjust_limits(gpu_.limits);
    }

    [[nodiscard]] const std::string& name() const override { return name_; }
    [[nodiscard]] const std::string& model() const override { return gpu_.model; }
    [[nodiscard]] const plan::DeviceLimits& limits() const override { return gpu_.limits; }
    Stream& stream() override { return *stream_; }
    Stream& side_stream() override { return *side_stream_; }

    std::unique_ptr<Stream> adopt(void* stream) override {
        return make_stream(context_, pools(), stream, *side_stream_, keeps_spare_blocks_);
    }

    [[nodiscard]] StreamIdentity identify(void* stream) const override {
        StreamIdentity identity{.capture = context_.capture_of(stream)};
        if (identity.capture == 0)
            driver_.check(context_.attempt_directly(driver_.stream_id, stream, &identity.id),
                          "identify a stream");
        return identity;
    }

    [[nodiscard]] bool can_reach(const void* address) const override {
        const Context::Pointer pointer = context_.describe(address);
        return pointer.memory_type != 0 && pointer.on_device == address && pointer.gpu == gpu_.id;
    }

    std::vector<KernelPtr> load(std::span<const std::string> sources,
                                const StopSignal& stop) override {
        if (sources.empty()) return {};
        if (!compiler_) throw Unavailable("there is no NVRTC to compile it with");
        return kernels_.load(*compiler_, sources, stop);
    }

    cache::ModuleCache& cache() override { return kernels_.cache(); }
    [[nodiscard]] bool can_compile() const override { return compiler_ && compiler_->works(); }

    KernelPtr load(const cache::Module& module) override {
        return load_module(module, prefers_ptx_);
    }

    std::shared_ptr<FourierPlan> plan_fourier(const FourierShape& shape) override {
        return cufft_.plan(shape);
    }

    void synchronize() override { driver_.check(context_.wait_for_all(), "finish its work"); }
    void settle() noexcept override { context_.wait_for_all(); }

private:
    [[nodiscard]] Owned new_stream() const {
        return context_.own("make a stream", driver_.stream_destroy, driver_.stream_create,
                            non_blocking_stream);
    }

    /// The device has one order of work. The legacy stream is ordered with that of every thread.
    [[nodiscard]] Handle home_handle(Handle wanted) const {
        if (is_per_thread(wanted)) return reinterpret_cast<Handle>(legacy_stream);
        return wanted != nullptr ? wanted : own_stream_.get();
    }

    static Gpu usable(Gpu gpu) {
        if (gpu.limits.architecture >= oldest_architecture) return gpu;
        throw Unavailable(fmt::format("{} is sm_{}, and gk needs sm_{} or later", gpu.model,
                                      gpu.limits.architecture, oldest_architecture));
    }

    [[nodiscard]] std::unique_ptr<Nvrtc> find_compiler(const Options& options) const {
        try {
            return std::make_unique<Nvrtc>(gpu_.limits.architecture, options, driver_.version);
        } catch (const Unavailable&) {
            if (options.has_prebuilt_kernels) return nullptr;
            throw;
        }
    }

    [[nodiscard]] Pools pools() const { return {small_pool_.get(), large_pool_.get()}; }

    /// A pool of our own can keep its memory between calls without changing the host's.
    [[nodiscard]] Owned make_pool() const {
        if (!gpu_.has_pools) return {};
        const PoolProperties properties{.device = gpu_.id};
        Owned pool = context_.own("make a memory pool", driver_.pool_destroy, driver_.pool_create,
                                  &properties);
        std::uint64_t keep_all = UINT64_MAX;
        context_.call("set up the memory pool", driver_.pool_set, pool.get(),
                      pool_release_threshold, &keep_all);
        return pool;
    }

    KernelPtr load_module(const cache::Module& module, bool prefer_ptx) {
        const std::string& image = prefer_ptx || module.binary.empty() ? module.ptx : module.binary;
        const std::shared_ptr<CudaKernel> kernel(new CudaKernel, [this](const CudaKernel* loaded) {
            // Work that is queued on any stream may still run it.
            CudaDevice::settle();
            delete loaded;
        });
        kernel->module = context_.own("load a kernel", driver_.module_unload, driver_.module_load,
                                      image.c_str());
        context_.call("find a kernel", driver_.module_function, &kernel->function,
                      kernel->module.get(), entry_of(module.ptx).c_str());
        kernel->awaits_earlier = module.ptx.find("griddepcontrol.wait;") != std::string::npos;
        return kernel;
    }

    std::string name_;
    Driver driver_;
    Gpu gpu_;
    std::unique_ptr<Nvrtc> compiler_;
    bool prefers_ptx_;
    bool keeps_spare_blocks_;
    Context context_;
    Owned own_stream_;
    Owned side_handle_;
    Owned small_pool_, large_pool_;
    std::unique_ptr<Stream> side_stream_;
    std::unique_ptr<Stream> stream_;
    KernelTable kernels_;
    Cufft cufft_;
};

}  // namespace

std::shared_ptr<Device> open_cuda(int ordinal, const Options& options) {
    return std::make_shared<CudaDevice>(ordinal, options);
}

std::string describe_cuda(const Options& options) {
    std::string text;
    int driver_version = 0;
    try {
        const Driver driver(options.driver_library);
        driver_version = driver.version;
        int count = 0;
        driver.check(driver.device_count(&count), "count the GPUs");
        for (int ordinal = 0; ordinal < count; ++ordinal) {
            const Gpu gpu(driver, ordinal);
            const plan::DeviceLimits& limits = gpu.limits;
            text += fmt::format(
                "cuda:{}  {}\n        sm_{}, {} multiprocessors, {:.1f} GB\n        a block: {} "
                "threads, {} KB of shared memory; a cluster: {} blocks\n",
                ordinal, gpu.model, limits.architecture, limits.processors,
                static_cast<double>(limits.memory_bytes) / 1e9, limits.threads_per_block,
                limits.shared_bytes_per_block / 1024, limits.blocks_per_cluster);
        }
        text += fmt::format("        driver: CUDA {}.{}\n", driver.version / 1000,
                            driver.version % 1000 / 10);
    } catch (const Error& problem) {
        text += fmt::format("cuda    none: {}\n", problem.what());
    }
    try {
        const Nvrtc nvrtc(plan::DeviceLimits{}.architecture, options, driver_version);
        text += fmt::format("        NVRTC: {} at {}\n", nvrtc.version(), nvrtc.path());
    } catch (const Error& problem) {
        text += fmt::format("        NVRTC: {}\n", problem.what());
    }
    try {
        text += fmt::format("        cuFFT: at {}\n", locate_cufft(options, driver_version));
    } catch (const Error& problem) {
        text += fmt::format("        cuFFT: {}\n", problem.what());
    }
    return text;
}

}  // namespace gk::device
