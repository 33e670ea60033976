// What the CUDA driver's entry points share. They are as strict as the real ones, or more so.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <utility>

#include "runtime/device/cuda/driver.hpp"
#include "runtime/device/device.hpp"
#include "tests/simulator/machine.hpp"

#define EXPORT extern "C" __attribute__((visibility("default"))) Status

namespace gk::simulator {

using namespace device::cuda;

inline constexpr Status invalid_value = 1;
inline constexpr Status invalid_image = 200;
inline constexpr Status no_context = 201;
inline constexpr Status wrong_gpu = 209;
inline constexpr Status bad_handle = 400;
inline constexpr Status illegal_address = 700;
inline constexpr Status not_in_capture = 900;
inline constexpr Status spoiled_capture = 901;
inline constexpr Status crosses_capture = 905;
inline constexpr Status unknown = 999;

/// There is one context. A count, unlike a vector, outlives the host's static destructors.
inline thread_local int pushed_contexts = 0;
inline thread_local CaptureMode capture_mode = CaptureMode::global;

enum class Kind : std::uint8_t { plain, needs_context, release };

/// Does what every call does, and then `body`, which may return a status.
template <typename Body>
Status call(Kind kind, Body body) {
    Machine& m = machine();
    const std::scoped_lock lock(m.mutex);
    if (m.started_in != getpid()) return not_initialised;
    if (std::optional<std::int64_t>& left = m.settings.calls_before_failure;
        left && (*left)-- == 0) {
        m.census.failed_a_release = kind == Kind::release;
        return unknown;
    }
    if (kind != Kind::plain && pushed_contexts == 0) return no_context;
    Status status = 0;
    if constexpr (std::is_void_v<decltype(body(m))>) {
        body(m);
    } else {
        status = body(m);
    }
    return kind == Kind::needs_context && !m.violation.empty() ? illegal_address : status;
}

template <typename Body>
Status on_stream(Handle handle, Body body, Kind kind = Kind::needs_context) {
    return call(kind, [&](Machine& m) {
        const std::shared_ptr<Stream> stream = m.stream(reinterpret_cast<std::uintptr_t>(handle));
        return stream ? body(m, *stream) : bad_handle;
    });
}

/// For a call that allocates, frees or waits. It spoils the captures that forbid it in this thread.
inline bool is_forbidden(Machine& m) {
    return capture_mode != CaptureMode::relaxed && m.spoil([](const Capture& capture) {
        return capture.thread == thread_number()
                   ? capture.mode != CaptureMode::relaxed
                   : capture.mode == CaptureMode::global && capture_mode == CaptureMode::global;
    });
}

/// For a call that no capture can record.
inline bool spoils_own_capture(Stream& stream) {
    if (stream.capture) stream.capture->is_spoiled = true;
    return stream.capture != nullptr;
}

/// Work on ranges of device memory, which must be whole when it runs.
inline Action on_ranges(Machine& m, std::vector<const void*> ranges, std::size_t bytes,
                        Action work) {
    return [&m, ranges = std::move(ranges), bytes, work = std::move(work)] {
        for (const void* range : ranges) {
            if (!m.arena.holds(range, bytes)) m.violation = "a copy outside every allocation";
        }
        if (m.violation.empty()) work();
    };
}

inline Status wait_for(Machine& m, Stream& stream) {
    ++m.census.waits;
    if (spoils_own_capture(stream)) return not_in_capture;
    m.drain(stream);
    return 0;
}

/// Driver 580 hangs as a thread ends, if that has used a pool on its per-thread stream and has not
/// waited since. Like the driver's, this look comes after the thread's own destructors.
inline void note_pool_use(Handle handle, bool is_pending) {
    static const pthread_key_t key = [] {
        pthread_key_t made{};
        const auto hang = [](void* /*pending*/) {
            const std::scoped_lock lock(machine().mutex);
            machine().violation = "a thread ended with a pool's work pending on its stream";
        };
        if (pthread_key_create(&made, hang) != 0) std::abort();
        return made;
    }();
    if (device::is_per_thread(handle) &&
        pthread_setspecific(key, is_pending ? handle : nullptr) != 0)
        std::abort();
}

template <typename T>
Status make(T** handle) {
    return call(Kind::needs_context, [&](Machine& m) {
        *handle = new T;
        ++m.census.handles;
    });
}

template <typename T>
Status destroy(T* handle) {
    const Status status = call(Kind::release, [&](Machine& m) {
        delete handle;
        --m.census.handles;
    });
    // A release that was made to fail is not the caller's leak.
    if (status == unknown) delete handle;
    return status;
}

}  // namespace gk::simulator
