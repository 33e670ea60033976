// A GPU's primary context, through which every call to the driver goes.
#pragma once

#include <functional>
#include <memory>

#include "runtime/device/cuda/driver.hpp"

namespace gk::device::cuda {

/// Runs its release at the end. A release that fails has no one left to tell.
using Owned = std::unique_ptr<void, std::function<void(Handle)>>;

class Context {
public:
    Context(const Driver& driver, int device) : driver(driver), gpu(device) {
        Handle context = nullptr;
        driver.check(driver.context_retain(&context, device), "start the GPU's context");
        handle_ = {context,
                   [&driver, device](Handle /*context*/) { driver.context_release(device); }};
    }

    /// Makes a call with this context current, and leaves the thread's own as it was. It must be
    /// one that is allowed beside any capture, such as a launch.
    template <typename... Parameters, typename... Arguments>
    Status attempt_directly(Status (*function)(Parameters...),
                            Arguments... arguments) const noexcept {
        return while_current([&] { return function(arguments...); });
    }

    /// The same for any call. While some stream is captured, one that allocates, frees or waits
    /// would spoil that capture, unless the thread's mode is relaxed.
    template <typename... Parameters, typename... Arguments>
    Status attempt(Status (*function)(Parameters...), Arguments... arguments) const noexcept {
        return while_current([&] {
            int mode = relaxed_capture;
            if (const Status relaxed = driver.exchange_capture_mode(&mode); relaxed != 0)
                return relaxed;
            const Status status = function(arguments...);
            const Status restored = driver.exchange_capture_mode(&mode);
            return status != 0 ? status : restored;
        });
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

    /// Waits for the work on all streams, and spoils no capture.
    Status wait_for_all() const noexcept;
    /// As `Stream::capture`.
    [[nodiscard]] std::uint64_t capture_of(Handle stream, Handle* graph = nullptr) const;

    /// What the driver knows of an address. All is zero for the host's pageable memory.
    struct Pointer {
        unsigned memory_type = 0;
        const void* on_device = nullptr;
        int gpu = 0;
    };
    [[nodiscard]] Pointer describe(const void* address) const;

    [[nodiscard]] Handle handle() const { return handle_.get(); }

    const Driver& driver;
    const int gpu;

private:
    template <typename Work>
    Status while_current(Work work) const noexcept {
        if (Handle current = nullptr;
            driver.context_current(&current) == 0 && current == handle_.get())
            return work();
        if (const Status pushed = driver.context_push(handle_.get()); pushed != 0) return pushed;
        const Status status = work();
        Handle ours = nullptr;
        const Status popped = driver.context_pop(&ours);
        return status != 0 ? status : popped;
    }

    Owned handle_;
};

}  // namespace gk::device::cuda
