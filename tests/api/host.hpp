// The host program's side of the API tests: its own memory, streams and graphs, made through the
// driver of GK_CUDA_DRIVER or the system's. On the CPU there is only memory.
#pragma once

#include <dlfcn.h>
#include <doctest/doctest.h>

#include <algorithm>
#include <functional>
#include <gk/gk.hpp>
#include <numeric>

#include "tests/support/devices.hpp"

namespace gk::test {

using Floats = std::vector<float>;

inline bool is_on_cuda() { return device_kind() != "cpu"; }

/// Reports the test as skipped unless it runs on CUDA.
inline bool needs_cuda() {
    if (!is_on_cuda()) report_skipped("it is about CUDA, and the device is the CPU");
    return is_on_cuda();
}

inline Context open_context(ContextOptions options = {}) {
    options.device = is_on_cuda() ? "cuda" : "cpu";
    return Context(options);
}

/// 0, 1, 2 and so on.
inline Floats counting(std::size_t count) {
    Floats numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0.0F);
    return numbers;
}

inline Error thrown_by(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        return error;
    }
    return {ErrorKind::internal, "nothing was thrown"};
}

template <typename... Arguments>
void driver(const char* name, Arguments... arguments) {
    const char* const path = std::getenv("GK_CUDA_DRIVER");
    static void* const library = dlopen(path != nullptr ? path : "libcuda.so.1", RTLD_NOW);
    if (const int status =
            reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...))
        throw std::runtime_error(name + (" gave " + std::to_string(status)));
}

inline Stream per_thread_stream() { return Stream(reinterpret_cast<void*>(2)); }

/// Long enough for a sum to be split over blocks, which then need counters.
inline std::int64_t long_size() { return device_kind() == "cuda" ? 1 << 22 : 1 << 14; }

/// The simulated GPU has no memory pools while this lives. A real one stays as it is.
class WithoutPools {
public:
    WithoutPools() { simulator::settings().has_pools = false; }
    ~WithoutPools() { simulator::settings().has_pools = true; }
    WithoutPools(const WithoutPools&) = delete;
    WithoutPools& operator=(const WithoutPools&) = delete;
};

/// Makes the primary context current in its thread, as the CUDA runtime does. It has one stream.
class Host {
public:
    Host() {
        if (!is_on_cuda()) return;
        driver("cuInit", 0);
        driver("cuDevicePrimaryCtxRetain", &context, 0);
        driver("cuCtxPushCurrent_v2", context);
        driver("cuStreamCreate", &stream_, 1);
    }
    ~Host() noexcept(false) {
        if (!is_on_cuda()) return;
        wait();
        for (void* memory : allocations_) driver("cuMemFree_v2", memory);
        driver("cuStreamDestroy_v2", stream_);
        driver("cuCtxPopCurrent_v2", &context);
        driver("cuDevicePrimaryCtxRelease_v2", 0);
    }
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;

    [[nodiscard]] Stream stream() const { return is_on_cuda() ? Stream(stream_) : Stream(); }

    float* memory(const Floats& contents) {
        if (!is_on_cuda()) return vectors_.emplace_back(contents).data();
        driver("cuMemAlloc_v2", &allocations_.emplace_back(), 4 * contents.size());
        write(static_cast<float*>(allocations_.back()), contents);
        wait();
        return static_cast<float*>(allocations_.back());
    }

    /// These two are ordered on the stream.
    void write(float* to, const Floats& contents) const {
        if (is_on_cuda()) {
            driver("cuMemcpyHtoDAsync_v2", to, contents.data(), 4 * contents.size(), stream_);
        } else {
            std::ranges::copy(contents, to);
        }
    }
    [[nodiscard]] Floats read(const void* from, std::size_t count) const {
        if (!is_on_cuda())
            return {static_cast<const float*>(from), static_cast<const float*>(from) + count};
        Floats contents(count);
        driver("cuMemcpyDtoHAsync_v2", contents.data(), from, 4 * count, stream_);
        wait();
        return contents;
    }

    using Graph = std::shared_ptr<void>;

    /// Captures the work, in CUDA's strictest mode.
    [[nodiscard]] Graph capture(const std::function<void()>& work) const {
        void* graph = nullptr;
        void* executable = nullptr;
        driver("cuStreamBeginCapture_v2", stream_, 0);
        work();
        driver("cuStreamEndCapture", stream_, &graph);
        driver("cuGraphInstantiateWithFlags", &executable, graph, 0ULL);
        driver("cuGraphDestroy", graph);
        return {executable, [](void* done) { driver("cuGraphExecDestroy", done); }};
    }
    void replay(const Graph& graph) const { driver("cuGraphLaunch", graph.get(), stream_); }

    /// Destroys the stream with its work unfinished, and makes another.
    void replace_stream() {
        driver("cuStreamDestroy_v2", stream_);
        driver("cuStreamCreate", &stream_, 1);
    }

    void* context = nullptr;

private:
    void wait() const { driver("cuStreamSynchronize", stream_); }

    void* stream_ = nullptr;
    std::vector<void*> allocations_;
    std::vector<Floats> vectors_;
};

}  // namespace gk::test
