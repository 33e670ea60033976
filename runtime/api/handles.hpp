// What the C API's handles hold, and how exceptions become statuses.
#pragma once

#include <gk/gk.h>

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "runtime/api/engine.hpp"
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

/// Gives up one reference, and says whether that was the last.
inline bool drop(Counted* handle) {
    return handle != nullptr && handle->references.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

template <typename T>
void release(T* handle) {
    if (!drop(handle)) return;
    const device::Visit visit;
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

/// Throws a script error that has no place.
[[noreturn]] void refuse(dsl::ErrorKind kind, std::string message);

/// Refuses what cannot be done while the stream is in a capture, which then goes on unspoiled.
void refuse_in_capture(std::uint64_t capture, const char* deed);

/// Turns the exception being handled into a status.
gk_status report(gk_error** error) noexcept;

/// For work that takes no lock and computes no float, and so can spare itself a visit.
template <typename Work>
gk_status caught(gk_error** error, Work work) noexcept {
    try {
        work();
        return GK_OK;
    } catch (...) {
        return report(error);
    }
}

template <typename Work>
gk_status guarded(gk_error** error, Work work) noexcept {
    const device::Visit visit;
    return caught(error, [&] {
        device::Visit::require_whole_state();
        work();
    });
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
    gk::api::SharedLineage lineage;
};

struct gk_results {
    std::vector<gk::api::Reference<gk_array>> arrays;
    gk_argument form{};
    // What `form` points into.
    std::shared_ptr<const gk::check::Description> description;
    std::vector<std::vector<gk_argument>> items;

    /// Gives the arrays, which must all be there, the form of that description.
    void nest(std::shared_ptr<const gk::check::Description> whole);
};

struct gk_module : gk::api::Counted {
    std::shared_ptr<gk::api::Engine> engine;
    /// Checking fills in the module, and asks the host whether to stop.
    gk::device::LongMutex mutex;
    gk::check::ImportLoader loader;
    gk::check::Module module;
    const gk::dsl::Script* script = nullptr;
    std::vector<gk::dsl::SourcePtr> sources;  ///< its own first
    /// Of its latest run. The lock of the engine's own queue guards it.
    std::shared_ptr<gk::runtime::Session::Rehearsal> rehearsal;
};

struct gk_kernel : gk::api::Counted {
    gk::api::Reference<gk_module> module;
    std::string name;
    gk::check::Help help;
    const gk::dsl::Definition* definition = nullptr;
    gk::device::LongMutex mutex;
    std::vector<std::shared_ptr<gk::api::Variant>> variants;  ///< the latest used first
    /// It is a part of the definition's call, and has no other variant than its first.
    bool is_stage = false;
};

struct gk_context : gk::api::Counted {
    std::shared_ptr<gk::api::Engine> engine;
    std::mutex mutex;
    std::list<std::pair<std::string, gk::api::Reference<gk_kernel>>>
        formulas;  ///< the latest used first
};
