#include "runtime/device/cpu/cpu_device.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <optional>

#include "runtime/device/cpu/fourier.hpp"
#include "runtime/device/cpu/host_compiler.hpp"
#include "runtime/device/cpu/workers.hpp"
#include "runtime/device/kernel_table.hpp"

namespace gk::device {
namespace {

struct CpuKernel final : Kernel {
    explicit CpuKernel(const cache::Module& module) : object(module.binary) {}

    SharedObject object;
    void (*entry)(const void* arguments, long long task, bool (*poll)(const void*),
                  const void* signal) =
        reinterpret_cast<decltype(entry)>(object.symbol("gk_kernel"));
};

/// Aligns within a plain block, whose address it keeps just before the result. glibc's own aligned
/// blocks are too small for the same request once freed, so its heap grows far past what is in use.
std::byte* allocate_aligned(std::size_t bytes, std::size_t alignment) {
    auto* const block = static_cast<std::byte*>(std::malloc(bytes + alignment));
    if (block == nullptr) throw OutOfMemory(bytes);
    std::byte* const memory =
        block + (alignment - reinterpret_cast<std::uintptr_t>(block) % alignment);
    reinterpret_cast<std::byte**>(memory)[-1] = block;
    return memory;
}

void free_aligned(std::byte* memory) {
    if (memory != nullptr) std::free(reinterpret_cast<std::byte**>(memory)[-1]);
}

/// Fresh pages cost more than the work on them, so the last few large blocks are kept for reuse.
class Pool {
public:
    std::byte* allocate(std::size_t bytes) {
        if (bytes >= large) {
            const std::scoped_lock lock(mutex_);
            if (const auto kept = std::ranges::find(spare_, bytes, &Spare::bytes);
                kept != spare_.end()) {
                std::byte* const memory = kept->memory.release();
                spare_.erase(kept);
                return memory;
            }
            spare_.clear();
        }
        // The system would promise more than it has, and kill the process on first use.
        static const std::size_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
        if (bytes > installed) throw OutOfMemory(bytes);
        std::byte* const memory =
            allocate_aligned(bytes, bytes >= large ? huge_page : allocation_alignment);
        if (bytes >= large) std::ignore = madvise(memory, bytes, MADV_HUGEPAGE);
        return memory;
    }

    void free(std::byte* memory, std::size_t bytes) {
        Spare spare{{memory, free_aligned}, bytes};
        if (bytes < large) return;
        const std::scoped_lock lock(mutex_);
        if (spare_.size() == max_spare) spare_.pop_front();
        spare_.push_back(std::move(spare));
    }

private:
    static constexpr std::size_t huge_page = 2 << 20;
    static constexpr std::size_t large = 2 * huge_page;
    static constexpr std::size_t max_spare = 4;

    struct Spare {
        std::unique_ptr<std::byte, void (*)(std::byte*)> memory;
        std::size_t bytes;
    };

    std::mutex mutex_;
    std::deque<Spare> spare_;
};

struct ReachedMark final : Mark {
    [[nodiscard]] bool is_reached() const override { return true; }
};

class CpuStream final : public Stream {
public:
    CpuStream(Pool& pool, Workers& workers) : pool_(pool), workers_(workers) {}

    std::byte* allocate(std::size_t bytes) override {
        return bytes == 0 ? nullptr : pool_.allocate(bytes);
    }
    void free(std::byte* memory, std::size_t bytes) noexcept override { pool_.free(memory, bytes); }
    void clear(std::byte* memory, std::size_t bytes) override {
        std::fill_n(memory, bytes, std::byte{});
    }
    void set(std::byte* element, std::uint64_t bits, std::size_t bytes) override {
        upload(element, &bits, bytes);
    }
    void upload(std::byte* to, const void* host, std::size_t bytes) override {
        copy(to, static_cast<const std::byte*>(host), bytes);
    }
    void download(void* host, const std::byte* from, std::size_t bytes) override {
        copy(static_cast<std::byte*>(host), from, bytes);
    }
    void copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
        std::copy_n(from, bytes, to);
    }

    void launch(const Kernel& kernel, LaunchSize size, std::span<const std::byte> arguments,
                const StopSignal& stop) override {
        const auto poll = [](const void* signal) {
            return static_cast<const StopSignal*>(signal)->poll();
        };
        const auto run_task = [&](std::int64_t task) {
            static_cast<const CpuKernel&>(kernel).entry(arguments.data(), task, poll, &stop);
        };
        workers_.run(size.blocks, std::cref(run_task), stop);
        if (stop.is_raised()) throw Interrupted{};
    }

    void synchronize() override {}
    double time(const std::function<void()>& work) override {
        const auto start = std::chrono::steady_clock::now();
        work();
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    std::unique_ptr<Mark> mark() override { return std::make_unique<ReachedMark>(); }
    void precede(void* /*other*/) override {}
    [[nodiscard]] std::uint64_t capture() const override { return 0; }
    std::weak_ptr<void> watch_graph() override { return {}; }
    [[nodiscard]] void* handle() const override { return nullptr; }
    [[nodiscard]] std::byte* counters() const override { return nullptr; }

private:
    Pool& pool_;
    Workers& workers_;
};

class CpuDevice final : public Device {
public:
    explicit CpuDevice(const Options& options)
        : wanted_compiler_(options.host_compiler),
          kernels_(options.cache, [](const cache::Module& module) {
              return std::make_shared<CpuKernel>(module);
          }) {
        if (options.adjust_limits) options.adjust_limits(limits_);
    }

    [[nodiscard]] const std::string& name() const override { return name_; }
    [[nodiscard]] const std::string& model() const override { return model_; }
    [[nodiscard]] const plan::DeviceLimits& limits() const override { return limits_; }
    Stream& stream() override { return stream_; }
    Stream& side_stream() override { return stream_; }
    std::unique_ptr<Stream> adopt(void* /*stream*/) override {
        return std::make_unique<CpuStream>(pool_, workers_);
    }
    [[nodiscard]] StreamIdentity identify(void* stream) const override {
        return {.id = reinterpret_cast<std::uintptr_t>(stream)};
    }
    [[nodiscard]] bool can_reach(const void* /*address*/) const override { return true; }

    std::vector<KernelPtr> load(std::span<const std::string> sources,
                                const StopSignal& stop) override {
        if (sources.empty()) return {};
        std::unique_lock lock(mutex_);
        if (!compiler_) compiler_.emplace(wanted_compiler_);
        lock.unlock();
        return kernels_.load(*compiler_, sources, stop);
    }
    cache::ModuleCache& cache() override { return kernels_.cache(); }
    [[nodiscard]] bool can_compile() const override { return true; }
    KernelPtr load(const cache::Module& module) override {
        return std::make_shared<CpuKernel>(module);
    }
    std::shared_ptr<FourierPlan> plan_fourier(const FourierShape& shape) override {
        return plan_cpu_fourier(shape, workers_);
    }
    void synchronize() override {}
    void settle() noexcept override {}

private:
    std::string name_ = "cpu";
    std::string model_ = cpu_fact("model name");
    plan::DeviceLimits limits_{.kind = plan::DeviceLimits::Kind::cpu,
                               .processors = usable_cores(),
                               .memory_bytes = plan::assumed_memory_bytes};
    std::string wanted_compiler_;
    std::mutex mutex_;
    std::optional<HostCompiler> compiler_;
    KernelTable kernels_;
    Pool pool_;
    Workers workers_;
    CpuStream stream_{pool_, workers_};
};

}  // namespace

std::shared_ptr<Device> open_cpu(const Options& options) {
    return std::make_shared<CpuDevice>(options);
}

std::string describe_cpu(const Options& options) {
    std::string compiler;
    try {
        compiler = "compiler: " + HostCompiler(options.host_compiler).path();
    } catch (const Unavailable& problem) {
        compiler = problem.what();
    }
    return fmt::format("cpu     {}\n        {} cores\n        {}\n", cpu_fact("model name"),
                       usable_cores(), compiler);
}

}  // namespace gk::device
