// A device runs generated kernels on its own memory. Everything here may be used from any thread,
// and fails with the exceptions of error.hpp. A device must outlive all that it hands out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "compiler/plan/device_limits.hpp"
#include "runtime/cache/module_cache.hpp"
#include "runtime/device/error.hpp"

namespace gk::plan {
struct FaultRecord;
}

namespace gk::device {

inline constexpr std::size_t allocation_alignment = 256;

/// Loaded code, ready to launch. It may be dropped while launches of it are still queued.
class Kernel {
public:
    virtual ~Kernel() = default;
};

/// A point in a stream's work.
class Mark {
public:
    virtual ~Mark() = default;
    /// Does not wait.
    [[nodiscard]] virtual bool is_reached() const = 0;
};

/// An ordered queue of work. Pointers are the device's, except those named `host`.
class Stream {
public:
    virtual ~Stream() = default;

    /// Memory for work queued from now on, with any contents. No bytes give a null pointer.
    [[nodiscard]] virtual std::byte* allocate(std::size_t bytes) = 0;
    /// Takes the size that was asked for. Work that is already queued may still use the memory.
    virtual void free(std::byte* memory, std::size_t bytes) noexcept = 0;

    virtual void clear(std::byte* memory, std::size_t bytes) = 0;
    /// Sets one element of up to 8 bytes to the low bytes of `bits`.
    virtual void set(std::byte* element, std::uint64_t bits, std::size_t bytes) = 0;
    /// The host's bytes may change as soon as this returns.
    virtual void upload(std::byte* to, const void* host, std::size_t bytes) = 0;
    /// Waits for the stream.
    virtual void download(void* host, const std::byte* from, std::size_t bytes) = 0;
    /// The ranges must not overlap.
    virtual void copy(std::byte* to, const std::byte* from, std::size_t bytes) = 0;

    /// `arguments` is the kernel's one struct, aligned to 8 bytes, and is copied or used before
    /// this returns. On the CPU `blocks` counts tasks, and `threads` means nothing.
    virtual void launch(const Kernel& kernel, std::int64_t blocks, int threads,
                        std::span<const std::byte> arguments) = 0;

    virtual void synchronize() = 0;
    /// The seconds that the device spends on what `work` queues. Waits for it.
    [[nodiscard]] virtual double time(const std::function<void()>& work) = 0;
    /// After all the work so far.
    [[nodiscard]] virtual std::unique_ptr<Mark> mark() = 0;
    /// Makes later work on the CUDA stream `other` wait for the work so far on this one.
    virtual void precede(void* other) = 0;
    /// Whether work is being recorded into a CUDA graph, and not run.
    [[nodiscard]] virtual bool is_capturing() const = 0;
    /// The CUstream; null on the CPU.
    [[nodiscard]] virtual void* handle() const = 0;

    /// The address of plan::stream_counters 32-bit zeros.
    [[nodiscard]] virtual std::byte* counters() const = 0;
    /// The address of this stream's plan::FaultRecord.
    [[nodiscard]] virtual std::byte* fault_record() const = 0;
    /// Waits for the stream, then reads and clears its record. The tag is 0 if nothing went wrong.
    [[nodiscard]] virtual plan::FaultRecord take_fault() = 0;
};

/// Owns one allocation, and frees it in the order of the stream that it came from.
class Memory {
public:
    Memory() = default;
    Memory(Stream& stream, std::size_t bytes)
        : stream_(&stream), data_(stream.allocate(bytes)), bytes_(bytes) {}
    Memory(Memory&& other) noexcept { swap(other); }
    Memory& operator=(Memory&& other) noexcept {
        Memory(std::move(other)).swap(*this);
        return *this;
    }
    ~Memory() {
        if (data_ != nullptr) stream_->free(data_, bytes_);
    }

    [[nodiscard]] std::byte* data() const { return data_; }
    [[nodiscard]] std::size_t bytes() const { return bytes_; }

private:
    void swap(Memory& other) noexcept {
        std::swap(stream_, other.stream_);
        std::swap(data_, other.data_);
        std::swap(bytes_, other.bytes_);
    }

    Stream* stream_ = nullptr;
    std::byte* data_ = nullptr;
    std::size_t bytes_ = 0;
};

class Device {
public:
    virtual ~Device() = default;

    /// "cpu" or "cuda:0", as `open` takes it.
    [[nodiscard]] virtual const std::string& name() const = 0;
    /// For people: "NVIDIA H100 80GB HBM3".
    [[nodiscard]] virtual const std::string& model() const = 0;
    /// On the CPU, device pointers are host pointers and work is done when its call returns.
    [[nodiscard]] virtual const plan::DeviceLimits& limits() const = 0;

    [[nodiscard]] virtual Stream& stream() = 0;
    /// Works on a CUstream of the host's, with counters and a fault record of its own.
    [[nodiscard]] virtual std::unique_ptr<Stream> adopt(void* stream) = 0;
    /// Whether kernels can use memory at this address.
    [[nodiscard]] virtual bool can_reach(const void* address) const = 0;

    /// A kernel for each source, through the cache; pass all of a plan's sources at once. A source
    /// defines `extern "C" __global__ void gk_kernel(const Args)` for CUDA, and
    /// `extern "C" void gk_kernel(const Args*, long long task)` for the CPU.
    [[nodiscard]] virtual std::vector<std::shared_ptr<const Kernel>> load(
        std::span<const std::string> sources) = 0;
    /// A kernel that was compiled ahead of time.
    [[nodiscard]] virtual std::shared_ptr<const Kernel> load(const cache::Module& module) = 0;
    /// Waits for the work on all its streams. A failure shows at the next use of one.
    virtual void settle() noexcept = 0;
};

struct Options {
    std::shared_ptr<cache::ModuleCache> cache;  ///< null gives the device its own, in memory
    bool load_ptx = false;  ///< hand the driver PTX even where a CUBIN would serve

    // Where these are empty the environment decides, and then a search.
    std::string driver_library;  ///< GK_CUDA_DRIVER
    std::string nvrtc_library;   ///< GK_NVRTC
    std::string host_compiler;   ///< GK_CXX

    std::vector<std::string> nvrtc_folders;  ///< searched first
    bool has_prebuilt_kernels = false;       ///< so that a GPU is of use without NVRTC
    void* stream = nullptr;  ///< a CUstream of the host's, in place of the device's own
    /// May lower what the device reports, so that small arrays reach every schedule.
    std::function<void(plan::DeviceLimits&)> adjust_limits;
    /// Off, the driver sees every allocation and release, so a checker can.
    bool keeps_spare_blocks = true;
};

/// Opens "auto", "cpu", "cuda" or "cuda:N". "auto" takes the first GPU if it and NVRTC are usable,
/// and else the CPU. Throws std::invalid_argument for any other name.
std::shared_ptr<Device> open(const std::string& name, const Options& options = {});

/// NVRTC for a compute capability times ten. It needs no driver and no GPU.
std::unique_ptr<cache::Compiler> cuda_compiler(int architecture, const Options& options = {});

/// What `gk devices` prints: each device with its limits, and the driver and compilers that were
/// found, or why not and what to install. It ends in a newline.
std::string describe_devices(const Options& options = {});

}  // namespace gk::device
