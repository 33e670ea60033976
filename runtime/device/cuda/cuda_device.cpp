#include "runtime/device/cuda/cuda_device.hpp"

#include <fmt/core.h>

#include <array>

#include "compiler/plan/plan.hpp"
#include "runtime/device/cuda/driver.hpp"
#include "runtime/device/cuda/nvrtc.hpp"
#include "runtime/device/kernel_table.hpp"

namespace gk::device {
namespace {

using namespace cuda;

/// Runs its release at the end. A release that fails has no one left to tell.
using Owned = std::unique_ptr<void, std::function<void(Handle)>>;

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
                  .blocks_per_grid = attribute(Attribute::blocks_per_grid)};
        if (limits.architecture < 90) limits.blocks_per_cluster = 1;
        has_pools = attribute(Attribute::memory_pools) != 0;
    }

    int id = 0;
    std::string model;
    std::size_t memory_bytes = 0;
    plan::DeviceLimits limits;
    bool has_pools = false;
};

class Context {
public:
    Context(const Driver& driver, int device) : driver(driver) {
        Handle context = nullptr;
        driver.check(driver.context_retain(&context, device), "start the GPU's context");
        handle_ = {context,
                   [&driver, device](Handle /*context*/) { driver.context_release(device); }};
    }

    /// Makes a call with this context current, and leaves the thread's own as it was.
    template <typename... Parameters, typename... Arguments>
    Status attempt(Status (*function)(Parameters...), Arguments... arguments) const noexcept {
        if (const Status pushed = driver.context_push(handle_.get()); pushed != 0) return pushed;
        const Status status = function(arguments...);
        Handle ours = nullptr;
        const Status popped = driver.context_pop(&ours);
        return status != 0 ? status : popped;
    }

    template <typename Function, typename... Arguments>
    void call(const char* purpose, Function function, Arguments... arguments) const {
        driver.check(attempt(function, arguments...), purpose);
    }

    /// Calls `make`, whose first parameter receives the handle.
    template <typename Make, typename... Arguments>
    Owned own(const char* purpose, Status (*release)(Handle), Make make,
              Arguments... arguments) const {
        Handle handle = nullptr;
        const Status status = attempt(make, &handle, arguments...);
        Owned owned(handle, [this, release](Handle made) { attempt(release, made); });
        driver.check(status, purpose);
        return owned;
    }

    const Driver& driver;

private:
    Owned handle_;
};

struct CudaKernel final : Kernel {
    Owned module;
    Handle function = nullptr;
};

class CudaStream final : public Stream {
public:
    CudaStream(const Context& context, const Gpu& gpu)
        : context_(context),
          driver_(context.driver),
          handle_(context.own("make a stream", driver_.stream_destroy, driver_.stream_create,
                              non_blocking_stream)) {
        if (gpu.has_pools) {
            // A pool of our own can keep its memory between calls without changing the host's.
            const PoolProperties properties{.device = gpu.id};
            pool_ = context.own("make a memory pool", driver_.pool_destroy, driver_.pool_create,
                                &properties);
            std::uint64_t keep_all = UINT64_MAX;
            context.call("set up the memory pool", driver_.pool_set, pool_.get(),
                         pool_release_threshold, &keep_all);
        }
        state_ = Memory(*this, fault_bytes + sizeof(std::uint32_t) * plan::stream_counters);
        clear(state_.data(), state_.bytes());
    }

    std::byte* allocate(std::size_t bytes) override {
        if (bytes == 0) return nullptr;
        Address memory = nullptr;
        const auto attempt = [&] {
            return pool_ ? context_.attempt(driver_.allocate_from_pool, &memory, bytes, pool_.get(),
                                            handle_.get())
                         : context_.attempt(driver_.allocate, &memory, bytes);
        };
        Status status = attempt();
        if (status == out_of_memory && pool_) {
            synchronize();
            context_.call("trim the memory pool", driver_.pool_trim, pool_.get(), 0);
            status = attempt();
        }
        if (status == out_of_memory) throw OutOfMemory(bytes);
        if (status != 0 && memory != nullptr) free(memory, bytes);
        driver_.check(status, "allocate memory");
        return memory;
    }

    void free(std::byte* memory, std::size_t /*bytes*/) noexcept override {
        if (pool_) {
            context_.attempt(driver_.free_in_order, memory, handle_.get());
        } else {
            context_.attempt(driver_.free, memory);
        }
    }

    void clear(std::byte* memory, std::size_t bytes) override {
        if (bytes > 0)
            context_.call("clear memory", driver_.set_bytes, memory, 0, bytes, handle_.get());
    }

    void upload(std::byte* to, const void* host, std::size_t bytes) override {
        if (bytes > 0)
            context_.call("copy to the GPU", driver_.upload, to, host, bytes, handle_.get());
    }

    void download(void* host, const std::byte* from, std::size_t bytes) override {
        if (bytes > 0)
            context_.call("copy from the GPU", driver_.download, host, from, bytes, handle_.get());
        synchronize();
    }

    void copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
        if (bytes > 0)
            context_.call("copy on the GPU", driver_.copy, to, from, bytes, handle_.get());
    }

    void launch(const Kernel& kernel, std::int64_t blocks, int threads,
                std::span<const std::byte> arguments) override {
        void* parameter = const_cast<std::byte*>(arguments.data());
        context_.call("launch a kernel", driver_.launch,
                      static_cast<const CudaKernel&>(kernel).function, blocks, 1, 1, threads, 1, 1,
                      0, handle_.get(), &parameter, nullptr);
    }

    void synchronize() override {
        context_.call("finish its work", driver_.stream_synchronize, handle_.get());
    }
    [[nodiscard]] std::byte* counters() const override { return state_.data() + fault_bytes; }
    [[nodiscard]] std::byte* fault_record() const override { return state_.data(); }

    plan::FaultRecord take_fault() override {
        plan::FaultRecord fault;
        download(&fault, fault_record(), sizeof fault);
        if (fault.tag != 0) clear(fault_record(), sizeof fault);
        return fault;
    }

    /// Code must not be unloaded while queued work still runs it.
    void drain() const noexcept { context_.attempt(driver_.stream_synchronize, handle_.get()); }

private:
    static constexpr std::size_t fault_bytes = 128;

    const Context& context_;
    const Driver& driver_;
    Owned handle_;
    Owned pool_;
    Memory state_;
};

class CudaDevice final : public Device {
public:
    CudaDevice(int ordinal, const Options& options)
        : name_(fmt::format("cuda:{}", ordinal)),
          driver_(options.driver_library),
          gpu_(usable(Gpu(driver_, ordinal))),
          compiler_(gpu_.limits.architecture, options.nvrtc_library, driver_.version),
          context_(driver_, gpu_.id),
          stream_(context_, gpu_),
          kernels_(options.cache, [this, ptx = options.load_ptx](const cache::Module& module) {
              return load_module(module, ptx);
          }) {
        if (options.adjust_limits) options.adjust_limits(gpu_.limits);
    }

    [[nodiscard]] const std::string& name() const override { return name_; }
    [[nodiscard]] const std::string& model() const override { return gpu_.model; }
    [[nodiscard]] const plan::DeviceLimits& limits() const override { return gpu_.limits; }
    Stream& stream() override { return stream_; }
    std::vector<KernelPtr> load(std::span<const std::string> sources) override {
        return kernels_.load(compiler_, sources);
    }

private:
    static Gpu usable(Gpu gpu) {
        if (gpu.limits.architecture >= oldest_architecture) return gpu;
        throw Unavailable(fmt::format("{} is sm_{}, and gk needs sm_{} or later", gpu.model,
                                      gpu.limits.architecture, oldest_architecture));
    }

    KernelPtr load_module(const cache::Module& module, bool prefer_ptx) {
        const std::string& image = prefer_ptx || module.binary.empty() ? module.ptx : module.binary;
        const std::shared_ptr<CudaKernel> kernel(new CudaKernel, [this](const CudaKernel* loaded) {
            stream_.drain();
            delete loaded;
        });
        kernel->module = context_.own("load a kernel", driver_.module_unload, driver_.module_load,
                                      image.c_str());
        context_.call("find a kernel", driver_.module_function, &kernel->function,
                      kernel->module.get(), "gk_kernel");
        return kernel;
    }

    std::string name_;
    Driver driver_;
    Gpu gpu_;
    Nvrtc compiler_;
    Context context_;
    CudaStream stream_;
    KernelTable kernels_;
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
                static_cast<double>(gpu.memory_bytes) / 1e9, limits.threads_per_block,
                limits.shared_bytes_per_block / 1024, limits.blocks_per_cluster);
        }
        text += fmt::format("        driver: CUDA {}.{}\n", driver.version / 1000,
                            driver.version % 1000 / 10);
    } catch (const Error& problem) {
        text += fmt::format("cuda    none: {}\n", problem.what());
    }
    try {
        const Nvrtc nvrtc(plan::DeviceLimits{}.architecture, options.nvrtc_library, driver_version);
        text += fmt::format("        NVRTC: {} at {}\n", nvrtc.version(), nvrtc.path());
    } catch (const Error& problem) {
        text += fmt::format("        NVRTC: {}\n", problem.what());
    }
    return text;
}

}  // namespace gk::device
