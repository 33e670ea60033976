#include "runtime/device/cuda/context.hpp"

#include <array>

#include "runtime/device/error.hpp"

namespace gk::device::cuda {

/// cuCtxSynchronize spoils every capture in the process, whatever the thread's mode, and nothing
/// tells whether there is one. Freeing plain memory waits for the same work, and spoils none.
Status Context::wait_for_all() const noexcept {
    Address token = nullptr;
    return attempt(driver.allocate, &token, 1) == 0 || token != nullptr
               ? attempt(driver.free, token)
               : attempt(driver.context_synchronize);
}

std::uint64_t Context::capture_of(Handle stream, Handle* graph) const {
    int status = 0;
    std::uint64_t capture = 0;
    driver.check(
        attempt_directly(driver.stream_capture, stream, &status, &capture, graph, nullptr, nullptr),
        "ask about a capture");
    if (status == 0) return 0;
    if (status != capture_active)
        throw Error(
            "an earlier error has spoiled this stream's graph capture, which must be ended");
    return capture;
}

Context::Pointer Context::describe(const void* address) const {
    // Asked for one attribute at a time, the driver fails on pageable memory, which a host's
    // compute-sanitizer would report.
    Pointer pointer;
    std::array wanted{pointer_memory_type, pointer_device_address, pointer_device_ordinal};
    std::array<void*, wanted.size()> answers{&pointer.memory_type,
                                             static_cast<void*>(&pointer.on_device), &pointer.gpu};
    call("look up an address", driver.pointer_attributes, wanted.size(), wanted.data(),
         answers.data(), address);
    return pointer;
}

}  // namespace gk::device::cuda
