// What the C API's handles hold, and how exceptions become statuses.
#pragma once

#include <gk/gk.h>

#include <atomic>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "runtime/session/session.hpp"

namespace gk::api {

struct Counted {
    std::atomic<long> references = 1;
};

template <typename T>
T* retain(T* handle) {
    if (handle != nullptr) handle->references.fetch_add(1, std::memory_order_relaxed);
    return handle;
}

template <typename T>
void release(T* handle) {
    if (handle != nullptr && handle->references.fetch_sub(1, std::memory_order_acq_rel) == 1)
        delete handle;
}

struct Release {
    template <typename T>
    void operator()(T* handle) const {
        release(handle);
    }
};

template <typename T>
using Reference = std::unique_ptr<T, Release>;

/// What keeps the host's arrays alive.
using Owners = std::vector<std::shared_ptr<void>>;

/// The work of one stream. All of it is under the mutex.
struct Queue {
    explicit Queue(const std::shared_ptr<device::Device>& device) : executor(device) {}
    Queue(const Queue& home, void* handle)
        : stream(home.executor.device().adopt(handle)), executor(home.executor, *stream) {}

    /// Marks the work so far as the last that needs `unmarked`, and gives back the owners whose
    /// work is
    /// done.
    [[nodiscard]] Owners mark();

    std::recursive_mutex mutex;
    std::unique_ptr<device::Stream> stream;  ///< null for the device's own
    runtime::Executor executor;
    /// These two are kept, so that a warm launch need not allocate them.
    std::vector<runtime::Datum> arguments;
    std::vector<runtime::Datum> outputs;
    Owners unmarked;
    std::deque<std::pair<std::unique_ptr<device::Mark>, Owners>> held;
};

/// All of a context but its formulas, which refer to it.
struct Engine {
    Engine(std::shared_ptr<cache::ModuleCache> cache, std::shared_ptr<device::Device> device)
        : cache(std::move(cache)), device(std::move(device)) {}
    ~Engine();
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;

    Queue& queue(void* stream);

    std::shared_ptr<cache::ModuleCache> cache;
    std::shared_ptr<device::Device> device;
    ir::MathMode math = ir::MathMode::standard;
    std::string prebuilt;  ///< a folder from `gk build`
    Queue home{device};

private:
    std::mutex mutex_;
    std::map<std::pair<void*, std::thread::id>, std::unique_ptr<Queue>> others_;
};

/// Throws a script error that has no place.
[[noreturn]] void refuse(dsl::ErrorKind kind, std::string message);

/// Turns the exception being handled into a status.
gk_status report(gk_error** error) noexcept;

template <typename Work>
gk_status guarded(gk_error** error, Work work) noexcept {
    try {
        work();
        return GK_OK;
    } catch (...) {
        return report(error);
    }
}

template <typename T>
T& given(T* pointer, const char* what) {
    if (pointer == nullptr) refuse(dsl::ErrorKind::argument, std::string(what) + " is null");
    return *pointer;
}

ir::DType element_type(gk_dtype dtype);
gk_layout layout_of(const ir::InputFacts& facts, ir::DType type, int rank);
gk_array* new_array(std::shared_ptr<Engine> engine, runtime::Datum datum, ir::DType type, int rank);

/// A call for one set of argument types.
struct Variant;

}  // namespace gk::api

struct gk_array : gk::api::Counted {
    std::shared_ptr<gk::api::Engine> engine;
    gk::runtime::Datum datum;
    gk_layout layout{};
    std::shared_ptr<void> owner;  ///< of the host's memory
    bool is_reachable = true;
};

struct gk_results {
    std::vector<gk::api::Reference<gk_array>> arrays;
    bool is_tuple = false;
};

struct gk_module : gk::api::Counted {
    std::shared_ptr<gk::api::Engine> engine;
    std::mutex mutex;  ///< checking fills in the module
    gk::check::ImportLoader loader;
    gk::check::Module module;
    const gk::dsl::Script* script = nullptr;
    std::vector<gk::dsl::SourcePtr> sources;  ///< its own first
};

struct gk_kernel : gk::api::Counted {
    gk::api::Reference<gk_module> module;
    std::string name;
    gk::check::Help help;
    const gk::dsl::Definition* definition = nullptr;
    std::mutex mutex;
    std::vector<std::shared_ptr<gk::api::Variant>> variants;  ///< the latest used first
    std::set<std::shared_ptr<gk::api::Variant>> prepared;     ///< which a graph may use
};

struct gk_context : gk::api::Counted {
    std::shared_ptr<gk::api::Engine> engine;
    std::mutex mutex;
    std::list<std::pair<std::string, gk::api::Reference<gk_kernel>>>
        formulas;  ///< the latest used first
};
