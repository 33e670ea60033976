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
#include <variant>
#include <vector>

#include "compiler/ir/dtype.hpp"
#include "compiler/ir/fourier_kind.hpp"
#include "compiler/plan/device_limits.hpp"
#include "runtime/cache/module_cache.hpp"
#include "runtime/device/error.hpp"

namespace gk::device {

inline constexpr std::size_t allocation_alignment = 256;
inline constexpr std::size_t counter_bytes = sizeof(std::uint32_t) * plan::stream_counters;

/// Loaded code, ready to launch. It may be dropped while launches of it are still queued.
class Kernel {
public:
    virtual ~Kernel() = default;
};

/// On the CPU `blocks` counts tasks, and the rest means nothing.
struct LaunchSize {
    std::int64_t blocks = 1;
    int threads = 1;
    int shared_bytes = 0;  ///< beyond what the kernel declares; the same in all its launches
};

/// Launches and fills that are to run in order.
struct Commands {
    struct Launch {
        const Kernel* kernel = nullptr;
        LaunchSize size;
        std::size_t first = 0, count = 0;  ///< of its words in `arguments`
    };
    struct Clear {
        std::byte* memory = nullptr;
        std::size_t bytes = 0;
    };

    std::vector<std::variant<Launch, Clear>> list;
    std::vector<std::uint64_t> arguments;

    [[nodiscard]] std::span<const std::uint64_t> arguments_of(const Launch& launch) const {
        return std::span(arguments).subspan(launch.first, launch.count);
    }
};

/// Commands that the driver has prepared as a whole, so that they cost the host one call. It may be
/// dropped while they are still queued, and their kernels must outlive it.
class Replay {
public:
    virtual ~Replay() = default;
    /// Queues them on the stream that made it. They may differ from those that it was made for in
    /// their addresses, their other arguments and their numbers of blocks.
    virtual void run(const Commands& commands) = 0;
};

/// A point in a stream's work.
class Mark {
public:
    virtual ~Mark() = default;
    /// Does not wait.
    [[nodiscard]] virtual bool is_reached() const = 0;
};

/// An ordered queue of work. Pointers are the device's, except those named `host`. While it is
/// being captured into a CUDA graph, nothing may allocate on it, upload, download, mark or wait.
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
    /// this returns. The CPU throws `Interrupted` once `stop` is raised, with the work half done.
    virtual void launch(const Kernel& kernel, LaunchSize size, std::span<const std::byte> arguments,
                        const StopSignal& stop) = 0;

    /// As `launch`, for short work that follows another launch. A GPU may start it before that one
    /// has ended, and the kernel then waits by itself.
    virtual void launch_early(const Kernel& kernel, LaunchSize size,
                              std::span<const std::byte> arguments) {
        launch(kernel, size, arguments, {});
    }

    /// Null on the CPU, where a launch is no dearer by itself.
    [[nodiscard]] virtual std::unique_ptr<Replay> prepare(const Commands& /*commands*/) {
        return nullptr;
    }

    virtual void synchronize() = 0;
    /// The seconds that the device spends on what `work` queues. Waits for it.
    [[nodiscard]] virtual double time(const std::function<void()>& work) = 0;
    /// After all the work so far.
    [[nodiscard]] virtual std::unique_ptr<Mark> mark() = 0;
    /// Makes later work on the CUDA stream `other` wait for the work so far on this one.
    virtual void precede(void* other) = 0;
    /// The number of the capture that is recording its work into a CUDA graph, or 0 if work is run.
    [[nodiscard]] virtual std::uint64_t capture() const = 0;
    /// In a capture. It expires once the graph, its copies and all their replays are gone.
    [[nodiscard]] virtual std::weak_ptr<void> watch_graph() = 0;
    /// The CUstream; null on the CPU.
    [[nodiscard]] virtual void* handle() const = 0;

    /// The address of `counter_bytes` of zeros, which each kernel leaves as it found them.
    [[nodiscard]] virtual std::byte* counters() const = 0;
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

/// Dense rows to be transformed. Neither size is 0.
struct FourierShape {
    ir::FourierKind kind{};
    ir::DType part = ir::DType::f32;  ///< or f64
    std::int64_t length = 1;
    std::int64_t rows = 1;

    bool operator==(const FourierShape&) const = default;
};

/// A library's preparations for one shape. Any streams may use it at once, each with its own
/// scratch memory, and it may be dropped while their work is still queued.
class FourierPlan {
public:
    virtual ~FourierPlan() = default;

    [[nodiscard]] virtual std::size_t scratch_bytes() const = 0;
    /// Queues the work, as `Stream::launch` does. The arrays are apart, and aligned to 16 bytes.
    virtual void run(Stream& stream, std::byte* source, std::byte* target, std::byte* scratch,
                     const StopSignal& stop) = 0;
};

/// What a CUstream stands for just now. The driver gives a handle to a new stream while the work of
/// the old one still runs, and one handle stands for another stream in each thread.
struct StreamIdentity {
    std::uint64_t id = 0;       ///< never used twice; 0 in a capture, where it cannot be asked for
    std::uint64_t capture = 0;  ///< as `Stream::capture`
};

/// The CUstream that is another stream in each thread.
inline bool is_per_thread(const void* stream) {
    return reinterpret_cast<std::uintptr_t>(stream) == 2;
}

/// Memory of that stream's that holds zeros by the time that this returns.
inline Memory zeros(Stream& stream, std::size_t bytes) {
    Memory memory(stream, bytes);
    stream.clear(memory.data(), bytes);
    stream.synchronize();
    return memory;
}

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
    /// For setting up and reading back, beside other work: it runs no kernel and is never captured.
    /// Its memory serves every stream, for freeing that waits for them all.
    [[nodiscard]] virtual Stream& side_stream() = 0;
    /// Works on a CUstream of the host's, with counters of its own. Its destructor does not use the
    /// handle, which the host may have destroyed.
    [[nodiscard]] virtual std::unique_ptr<Stream> adopt(void* stream) = 0;
    [[nodiscard]] virtual StreamIdentity identify(void* stream) const = 0;
    /// Whether kernels can use memory at this address.
    [[nodiscard]] virtual bool can_reach(const void* address) const = 0;

    /// A kernel for each source, through the cache; pass all of a plan's sources at once. A source
    /// defines `extern "C" __global__ void gk_kernel(const Args)` for CUDA, by any name, and
    /// `extern "C" void gk_kernel(const Args*, long long task, bool (*poll)(const void*), const
    /// void* signal)` for the CPU, which returns early if `poll(signal)` is true.
    [[nodiscard]] virtual std::vector<std::shared_ptr<const Kernel>> load(
        std::span<const std::string> sources, const StopSignal& stop) = 0;
    [[nodiscard]] virtual cache::ModuleCache& cache() = 0;
    /// False for a GPU that was opened for its prebuilt kernels, and has no NVRTC that works.
    [[nodiscard]] virtual bool can_compile() const = 0;
    /// A kernel that was compiled ahead of time.
    [[nodiscard]] virtual std::shared_ptr<const Kernel> load(const cache::Module& module) = 0;
    /// Recent plans are kept. Throws `Unavailable` if the device's library is missing.
    [[nodiscard]] virtual std::shared_ptr<FourierPlan> plan_fourier(const FourierShape& shape) = 0;
    /// Waits for the work on all streams, the host's too, and spoils no capture.
    virtual void synchronize() = 0;
    /// The same, for a destructor. A failure shows at the next use of a stream.
    virtual void settle() noexcept = 0;
};

struct Options {
    std::shared_ptr<cache::ModuleCache> cache;  ///< null gives the device its own, in memory
    bool load_ptx = false;  ///< hand the driver PTX even where a CUBIN would serve

    // Where these are empty the environment decides, and then a search.
    std::string driver_library;  ///< GK_CUDA_DRIVER
    std::string nvrtc_library;   ///< GK_NVRTC
    std::string host_compiler;   ///< GK_CXX
    std::string cufft_library;   ///< GK_CUFFT

    std::vector<std::string> nvrtc_folders;  ///< searched first, for cuFFT too
    bool has_prebuilt_kernels = false;       ///< so that a GPU is of use without NVRTC
    void* stream = nullptr;  ///< a CUstream of the host's, in place of the device's own
    /// May lower what the device reports, so that small arrays reach every schedule.
    std::function<void(plan::DeviceLimits&)> adjust_limits;
    /// Off, the driver sees every allocation and release, so a checker can.
    bool keeps_spare_blocks = true;
    bool line_info = false;  ///< for a profiler; GK_LINE_INFO=1 turns it on too
};

/// Opens "auto", "cpu", "cuda" or "cuda:N". "auto" takes the first GPU if it and NVRTC are usable,
/// and else the CPU. Throws std::invalid_argument for any other name.
std::shared_ptr<Device> open(const std::string& name, const Options& options = {});

/// NVRTC for a compute capability times ten. It needs no driver and no GPU.
std::unique_ptr<cache::Compiler> cuda_compiler(int architecture, const Options& options = {});

/// Of that NVRTC, as in "13.0".
std::string cuda_compiler_version(int architecture);

/// What `gk devices` prints: each device with its limits, and the driver and compilers that were
/// found, or why not and what to install. It ends in a newline.
std::string describe_devices(const Options& options = {});

}  // namespace gk::device
