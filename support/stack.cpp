#include "support/stack.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cerrno>
#include <cstdint>
#include <exception>
#include <memory>
#include <system_error>
#include <tuple>

namespace gk {
namespace {

/// Twice what the deepest program takes in an optimised build.
constexpr std::size_t ample_bytes = std::size_t{4} << 20;
/// Only the pages that are touched take memory.
constexpr std::size_t spare_bytes = std::size_t{16} << 20;
/// The lowest part of a spare stack faults when touched. No system has larger pages.
constexpr std::size_t guard_bytes = std::size_t{64} << 10;

struct Range {
    std::uintptr_t low = 0;
    std::size_t bytes = 0;
};

/// Empty if the system does not say.
Range own_stack() {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
    const std::unique_ptr<pthread_attr_t, int (*)(pthread_attr_t*)> owned(&attributes,
                                                                          pthread_attr_destroy);
    void* low = nullptr;
    std::size_t bytes = 0;
    if (pthread_attr_getstack(&attributes, &low, &bytes) != 0) return {};
    return {reinterpret_cast<std::uintptr_t>(low), bytes};
}

/// A frame outside the thread's own stack is on a coroutine's, whose size is unknown.
bool has_room() {
    thread_local const Range stack = own_stack();
    const std::uintptr_t left =
        reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - stack.low;
    return left >= ample_bytes && left <= stack.bytes;
}

void require(bool has_worked) {
    if (!has_worked) throw std::system_error(errno, std::generic_category(), "cannot make a stack");
}

struct Job {
    const std::function<void()>& work;
    std::exception_ptr error;
};

/// `makecontext` passes only ints, so the job's address comes in halves.
void run_job(std::uint32_t high, std::uint32_t low) {
    Job& job = *reinterpret_cast<Job*>(std::uint64_t{high} << 32 | low);
    try {
        job.work();
    } catch (...) {
        job.error = std::current_exception();
    }
}

}  // namespace

void run_with_ample_stack(const std::function<void()>& work) {
    if (has_room()) {
        work();
        return;
    }
    void* const pages = mmap(nullptr, spare_bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    require(pages != MAP_FAILED);
    const auto unmap = [](void* memory) { std::ignore = munmap(memory, spare_bytes); };
    const std::unique_ptr<void, decltype(unmap)> spare(pages, unmap);
    require(mprotect(pages, guard_bytes, PROT_NONE) == 0);

    Job job{work, nullptr};
    const auto address = reinterpret_cast<std::uint64_t>(&job);
    ucontext_t caller;
    ucontext_t callee;
    require(getcontext(&callee) == 0);
    callee.uc_stack = {.ss_sp = pages, .ss_flags = 0, .ss_size = spare_bytes};
    callee.uc_link = &caller;
    makecontext(&callee, reinterpret_cast<void (*)()>(run_job), 2,
                static_cast<std::uint32_t>(address >> 32), static_cast<std::uint32_t>(address));
    require(swapcontext(&caller, &callee) == 0);
    if (job.error) std::rethrow_exception(job.error);
}

}  // namespace gk
