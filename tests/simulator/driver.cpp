// The CUDA driver's entry points, as strict as the real ones or more so.
#include <pthread.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "runtime/device/cpu/host_compiler.hpp"
#include "runtime/device/cuda/driver.hpp"
#include "runtime/device/device.hpp"
#include "tests/simulator/image.hpp"
#include "tests/simulator/machine.hpp"

namespace gk::simulator {
namespace {

using namespace device::cuda;

constexpr Status invalid_value = 1;
constexpr Status invalid_image = 200;
constexpr Status no_context = 201;
constexpr Status wrong_gpu = 209;
constexpr Status bad_handle = 400;
constexpr Status illegal_address = 700;
constexpr Status not_in_capture = 900;
constexpr Status spoiled_capture = 901;
constexpr Status crosses_capture = 905;
constexpr Status unknown = 999;

/// There is one context. A count, unlike a vector, outlives the host's static destructors.
thread_local int pushed_contexts = 0;
thread_local CaptureMode capture_mode = CaptureMode::global;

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
bool is_forbidden(Machine& m) {
    return capture_mode != CaptureMode::relaxed && m.spoil([](const Capture& capture) {
        return capture.thread == thread_number()
                   ? capture.mode != CaptureMode::relaxed
                   : capture.mode == CaptureMode::global && capture_mode == CaptureMode::global;
    });
}

/// For a call that no capture can record.
bool spoils_own_capture(Stream& stream) {
    if (stream.capture) stream.capture->is_spoiled = true;
    return stream.capture != nullptr;
}

bool is_pinned(const Machine& m, const void* pointer) {
    const auto* const byte = static_cast<const std::byte*>(pointer);
    const auto after = m.pinned.upper_bound(byte);
    return after != m.pinned.begin() && byte < std::prev(after)->first + std::prev(after)->second;
}

/// Queues work on the ranges of device memory, which must be whole when it runs.
Status queue_on(Handle handle, std::vector<const void*> ranges, std::size_t bytes, Action work) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        m.enqueue(stream, [&m, ranges, bytes, work] {
            for (const void* range : ranges) {
                if (!m.arena.holds(range, bytes)) m.violation = "a copy outside every allocation";
            }
            if (m.violation.empty()) work();
        });
        return 0;
    });
}

Status wait_for(Machine& m, Stream& stream) {
    ++m.census.waits;
    if (spoils_own_capture(stream)) return not_in_capture;
    m.drain(stream);
    return 0;
}

Status allocate(Machine& m, Address* memory, std::size_t bytes) {
    const auto fits = [&] {
        return bytes <=
               m.settings.memory_bytes - std::min(m.settings.memory_bytes, m.arena.live_bytes());
    };
    if (!fits() || m.arena.live_bytes() > m.settings.memory_bytes / 4) m.drain_all();
    *memory = fits() ? m.arena.allocate(bytes) : nullptr;
    if (*memory == nullptr) return out_of_memory;
    ++m.census.handles;
    return 0;
}

/// Driver 580 hangs as a thread ends, if that has used a pool on its per-thread stream and has not
/// waited since. Like the driver's, this look comes after the thread's own destructors.
void note_pool_use(Handle handle, bool is_pending) {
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

struct Module {
    std::shared_ptr<const Entry> entry;  ///< expires when the module is unloaded
    unsigned most_shared_bytes = 48 * 1024;
};

struct Event {
    std::shared_ptr<bool> is_reached = std::make_shared<bool>(true);
    std::shared_ptr<Stream> stream;
    std::shared_ptr<Capture> capture;  ///< in which it was recorded
    std::int64_t queries = 0;
};

using UserObject = std::shared_ptr<void>;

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

}  // namespace

#define EXPORT extern "C" __attribute__((visibility("default"))) Status

// Devices and contexts

EXPORT cuInit(unsigned /*flags*/) {
    Machine& m = machine();
    const std::scoped_lock lock(m.mutex);
    if (m.started_in == 0) m.started_in = getpid();
    if (m.started_in != getpid()) return not_initialised;
    return m.settings.gpus == 0 ? no_device : m.settings.start_status;
}

EXPORT cuGetErrorString(Status status, const char** text) {
    *text = status == illegal_address ? machine().violation.c_str() : "a simulated failure";
    return 0;
}

EXPORT cuDriverGetVersion(int* version) {
    return call(Kind::plain, [&](Machine& m) { *version = m.settings.driver_version; });
}
EXPORT cuDeviceGetCount(int* count) {
    return call(Kind::plain, [&](Machine& m) { *count = m.settings.gpus; });
}
EXPORT cuDeviceGet(int* device, int ordinal) {
    return call(Kind::plain, [&](Machine&) { *device = ordinal; });
}

EXPORT cuDeviceGetName(char* name, int room, int /*device*/) {
    return call(Kind::plain, [&](Machine&) { std::strncpy(name, "simulated GPU", room); });
}

EXPORT cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) {
    return call(Kind::plain, [&](Machine& m) { *bytes = m.settings.memory_bytes; });
}

EXPORT cuDeviceGetAttribute(int* value, Attribute which, int /*device*/) {
    return call(Kind::plain, [&](Machine& m) {
        const Settings& s = m.settings;
        *value =
            std::map<Attribute, int>{{Attribute::threads_per_block, s.threads_per_block},
                                     {Attribute::blocks_per_grid, s.blocks_per_grid},
                                     {Attribute::shared_bytes_per_block, 48 * 1024},
                                     {Attribute::most_shared_bytes, s.most_shared_bytes},
                                     {Attribute::processors, s.processors},
                                     {Attribute::threads_per_processor, s.threads_per_processor},
                                     {Attribute::capability_major, s.architecture / 10},
                                     {Attribute::capability_minor, s.architecture % 10},
                                     {Attribute::memory_pools, s.has_pools}}
                .at(which);
    });
}

EXPORT cuDevicePrimaryCtxRetain(Handle* context, int /*device*/) {
    return call(Kind::plain, [&](Machine& m) {
        *context = &m;
        ++m.census.handles;
    });
}

EXPORT cuDevicePrimaryCtxRelease_v2(int /*device*/) {
    const Status status = call(Kind::plain, [](Machine& m) { --m.census.handles; });
    if (status == unknown) machine().census.failed_a_release = true;
    return status;
}

// A thread's stack of contexts cannot fail, so no failure is injected here.
EXPORT cuCtxPushCurrent_v2(Handle /*context*/) {
    ++pushed_contexts;
    return 0;
}

EXPORT cuCtxPopCurrent_v2(Handle* context) {
    if (pushed_contexts == 0) return no_context;
    *context = &machine();
    --pushed_contexts;
    return 0;
}

EXPORT cuCtxGetCurrent(Handle* context) {
    *context = pushed_contexts == 0 ? nullptr : &machine();
    return 0;
}

EXPORT cuCtxSynchronize() {
    return call(Kind::release, [](Machine& m) {
        if (m.spoil([](const Capture&) { return true; })) return not_in_capture;
        ++m.census.waits;
        m.drain_all();
        return 0;
    });
}

// Streams, events and graphs

EXPORT cuStreamCreate(std::uintptr_t* handle, unsigned flags) {
    return call(Kind::needs_context, [&](Machine& m) {
        *handle = m.create_stream(flags != non_blocking_stream);
        ++m.census.handles;
    });
}

/// Its work goes on.
EXPORT cuStreamDestroy_v2(Handle handle) {
    return on_stream(
        handle,
        [&](Machine& m, Stream&) {
            m.streams.erase(reinterpret_cast<std::uintptr_t>(handle));
            --m.census.handles;
            return 0;
        },
        Kind::release);
}

EXPORT cuStreamGetId(Handle handle, std::uint64_t* id) {
    return on_stream(handle, [&](Machine&, Stream& stream) {
        *id = stream.id;
        return spoils_own_capture(stream) ? not_in_capture : 0;
    });
}

EXPORT cuStreamSynchronize(Handle handle) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        note_pool_use(handle, false);
        return is_forbidden(m) ? not_in_capture : wait_for(m, stream);
    });
}

EXPORT cuEventCreate(Event** event, unsigned /*flags*/) { return make(event); }
EXPORT cuEventDestroy_v2(Event* event) { return destroy(event); }

EXPORT cuEventRecord(Event* event, Handle handle) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        *event = {std::make_shared<bool>(false), m.stream(reinterpret_cast<std::uintptr_t>(handle)),
                  stream.capture};
        m.enqueue(stream, [is_reached = event->is_reached] { *is_reached = true; });
        return 0;
    });
}

EXPORT cuEventQuery(Event* event) {
    return call(Kind::needs_context, [&](Machine& m) {
        if (event->capture) event->capture->is_spoiled = true;
        if (event->capture || is_forbidden(m)) return not_in_capture;
        if (*event->is_reached) return 0;
        return ++event->queries < m.settings.queries_before_progress ? not_ready
                                                                     : wait_for(m, *event->stream);
    });
}

EXPORT cuEventElapsedTime(float* milliseconds, Event* /*start*/, Event* /*end*/) {
    return call(Kind::needs_context, [&](Machine&) { *milliseconds = 1; });
}

/// The real call also draws a stream into the capture that recorded the event.
EXPORT cuStreamWaitEvent(Handle handle, Event* event, unsigned /*flags*/) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        if (stream.capture != event->capture) {
            spoils_own_capture(stream);
            return crosses_capture;
        }
        m.enqueue(stream, [&m, then = *event] { m.drain(*then.stream, *then.is_reached); });
        return 0;
    });
}

EXPORT cuThreadExchangeStreamCaptureMode(CaptureMode* mode) {
    std::swap(*mode, capture_mode);
    return 0;
}

EXPORT cuStreamGetCaptureInfo_v2(Handle handle, int* status, std::uint64_t* id, Graph** graph,
                                 void* /*dependencies*/, void* /*count*/) {
    return on_stream(handle, [&](Machine&, Stream& stream) {
        *status = !stream.capture ? 0 : stream.capture->is_spoiled ? 2 : capture_active;
        if (*status == capture_active && id != nullptr) *id = stream.capture->id;
        if (*status == capture_active && graph != nullptr) *graph = stream.capture->graph.get();
        return 0;
    });
}

EXPORT cuStreamBeginCapture_v2(Handle handle, CaptureMode mode) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        stream.capture = std::make_shared<Capture>(Capture{m.next_id++, mode, thread_number()});
        return 0;
    });
}

EXPORT cuStreamEndCapture(Handle handle, Graph** graph) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        const std::shared_ptr<Capture> capture = std::move(stream.capture);
        if (capture->is_spoiled) return spoiled_capture;
        *graph = capture->graph.release();
        ++m.census.handles;
        return 0;
    });
}

EXPORT cuUserObjectCreate(UserObject** object, void* pointer, void (*destroy)(void*),
                          unsigned /*references*/, unsigned /*flags*/) {
    return call(Kind::needs_context, [&](Machine&) { *object = new UserObject(pointer, destroy); });
}

EXPORT cuUserObjectRelease(UserObject* object, unsigned /*references*/) {
    return call(Kind::release, [&](Machine&) { delete object; });
}

/// The one reference moves to the graph.
EXPORT cuGraphRetainUserObject(Graph* graph, UserObject* object, unsigned /*references*/,
                               unsigned /*flags*/) {
    return call(Kind::needs_context, [&](Machine&) {
        graph->kept.push_back(*object);
        delete object;
    });
}

EXPORT cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, unsigned long long /*flags*/) {
    const Status status = make(executable);
    if (status == 0) **executable = *graph;
    return status;
}

EXPORT cuGraphLaunch(Graph* graph, Handle handle) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        for (const Work& work : graph->nodes) m.enqueue(stream, work);
        m.enqueue(stream, [kept = graph->kept] {});
        return 0;
    });
}

EXPORT cuGraphDestroy(Graph* graph) { return destroy(graph); }
EXPORT cuGraphExecDestroy(Graph* graph) { return destroy(graph); }

// Memory

EXPORT cuMemPoolCreate(int** pool, const PoolProperties* /*properties*/) { return make(pool); }
EXPORT cuMemPoolDestroy(int* pool) { return destroy(pool); }
EXPORT cuMemPoolSetAttribute(Handle /*pool*/, int /*which*/, void* /*value*/) {
    return call(Kind::needs_context, [](Machine&) {});
}
EXPORT cuMemPoolTrimTo(Handle /*pool*/, std::size_t /*bytes*/) {
    return call(Kind::needs_context,
                [](Machine& m) { return is_forbidden(m) ? not_in_capture : 0; });
}

EXPORT cuMemAlloc_v2(Address* memory, std::size_t bytes) {
    return call(Kind::needs_context, [&](Machine& m) {
        return is_forbidden(m) ? not_in_capture : allocate(m, memory, bytes);
    });
}

/// It waits for the whole device, unless the memory is a pool's. A graph's work is not waited for.
EXPORT cuMemFree_v2(Address memory) {
    return call(Kind::release, [&](Machine& m) {
        if (is_forbidden(m)) return not_in_capture;
        if (m.pooled.erase(memory) == 0) {
            ++m.census.waits;
            m.drain_all();
        }
        --m.census.handles;
        return m.arena.free(memory) ? 0 : invalid_value;
    });
}

EXPORT cuMemAllocFromPoolAsync(Address* memory, std::size_t bytes, Handle /*pool*/, Handle handle) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        if (!m.settings.has_pools) return invalid_value;
        if (!stream.capture && is_forbidden(m)) return not_in_capture;
        note_pool_use(handle, !stream.capture);
        const Status status = allocate(m, memory, bytes);
        if (status == 0) (stream.capture ? stream.capture->allocations : m.pooled).insert(*memory);
        return status;
    });
}

EXPORT cuMemAllocHost_v2(std::byte** memory, std::size_t bytes) {
    return call(Kind::needs_context,
                [&](Machine& m) { m.pinned[*memory = new std::byte[bytes]] = bytes; });
}

EXPORT cuMemFreeHost(const std::byte* memory) {
    return call(Kind::release, [&](Machine& m) {
        m.drain_all();
        m.pinned.erase(memory);
        delete[] memory;
    });
}

EXPORT cuMemFreeAsync(Address memory, Handle handle) {
    return on_stream(
        handle,
        [&](Machine& m, Stream& stream) {
            if (!stream.capture && is_forbidden(m)) return not_in_capture;
            if ((stream.capture ? stream.capture->allocations : m.pooled).erase(memory) == 0) {
                spoils_own_capture(stream);
                return invalid_value;
            }
            note_pool_use(handle, !stream.capture);
            // The memory goes when this work does: once it has run, or with the graph that holds
            // it.
            const std::shared_ptr<std::byte> owner(memory, [&m](const std::byte* gone) {
                if (!m.arena.free(gone)) m.violation = "a free of what is not allocated";
            });
            m.enqueue(stream, [owner] {});
            --m.census.handles;
            return 0;
        },
        Kind::release);
}

EXPORT cuPointerGetAttributes(unsigned count, const int* wanted, void** answers,
                              const void* pointer) {
    return call(Kind::needs_context, [&](Machine& m) {
        constexpr unsigned host_memory = 1;
        constexpr unsigned device_memory = 2;
        const bool is_on_device = m.arena.holds(pointer, 1);
        for (unsigned i = 0; i < count; ++i) {
            if (wanted[i] == pointer_device_address)
                *static_cast<const void**>(answers[i]) = is_on_device ? pointer : nullptr;
            if (wanted[i] == pointer_device_ordinal) *static_cast<int*>(answers[i]) = 0;
            if (wanted[i] == pointer_memory_type)
                *static_cast<unsigned*>(answers[i]) = is_pinned(m, pointer) ? host_memory
                                                      : is_on_device        ? device_memory
                                                                            : 0;
        }
        return 0;
    });
}

EXPORT cuMemsetD8Async(Address to, unsigned char value, std::size_t count, Handle stream) {
    return queue_on(stream, {to}, count, [=] { std::memset(to, value, count); });
}

EXPORT cuMemsetD32Async(Address to, unsigned value, std::size_t count, Handle stream) {
    return queue_on(stream, {to}, 4 * count,
                    [=] { std::fill_n(reinterpret_cast<unsigned*>(to), count, value); });
}

/// Pageable memory is staged at once, and pinned memory is read when the stream gets there.
EXPORT cuMemcpyHtoDAsync_v2(Address to, const std::byte* host, std::size_t bytes, Handle stream) {
    const bool is_read_later = [&] {
        const std::scoped_lock lock(machine().mutex);
        return is_pinned(machine(), host);
    }();
    if (is_read_later) return queue_on(stream, {to}, bytes, [=] { std::memcpy(to, host, bytes); });
    const auto staged = std::make_shared<std::vector<std::byte>>(host, host + bytes);
    return queue_on(stream, {to}, bytes, [=] { std::ranges::copy(*staged, to); });
}

/// To pageable memory, the real call also returns only when it is done.
EXPORT cuMemcpyDtoHAsync_v2(void* host, const std::byte* from, std::size_t bytes, Handle handle) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        const Status status = wait_for(m, stream);
        if (!m.arena.holds(from, bytes)) return invalid_value;
        std::memcpy(host, from, bytes);
        return status;
    });
}

EXPORT cuMemcpyDtoDAsync_v2(Address to, const std::byte* from, std::size_t bytes, Handle stream) {
    if (to < from + bytes && from < to + bytes) return invalid_value;
    return queue_on(stream, {to, from}, bytes, [=] { std::memcpy(to, from, bytes); });
}

// Modules and launches

EXPORT cuModuleLoadData(Module** module, const char* image) {
    return call(Kind::needs_context, [&](Machine& m) {
        const bool is_source = std::string_view(image).starts_with(source_mark);
        ImageHeader header{.is_ptx = 1};
        if (!is_source) std::memcpy(&header, image, sizeof header);
        const auto architecture = static_cast<std::uint32_t>(m.settings.architecture);
        if (m.settings.refused_modules > 0) {
            --m.settings.refused_modules;
            return invalid_image;
        }
        if (header.is_ptx != 0 && !m.settings.reads_ptx) return unsupported_ptx;
        if (header.architecture > architecture ||
            (header.is_ptx == 0 && header.architecture / 10 != architecture / 10))
            return wrong_gpu;
        const auto object = std::make_shared<device::SharedObject>(
            is_source ? compile_object(image, m.settings.architecture)
                      : std::string(image + sizeof header, header.bytes));
        *module =
            new Module{{object, static_cast<const Entry*>(object->symbol("simulated_entry"))}};
        m.census.ptx_loads += header.is_ptx;
        ++m.census.handles;
        return 0;
    });
}

EXPORT cuModuleUnload(Module* module) {
    if (const std::scoped_lock lock(machine().mutex); is_forbidden(machine()))
        return not_in_capture;
    return destroy(module);
}

EXPORT cuModuleGetFunction(Module** function, Module* module, const char* name) {
    return call(Kind::needs_context, [&](Machine&) {
        if (std::string_view(name) != module->entry->name) return invalid_value;
        *function = module;
        return 0;
    });
}

EXPORT cuFuncSetAttribute(Module* function, int attribute, int bytes) {
    return call(Kind::needs_context, [&](Machine& m) {
        if (attribute != device::cuda::function_shared_bytes ||
            bytes > m.settings.most_shared_bytes)
            return invalid_value;
        function->most_shared_bytes = bytes;
        return 0;
    });
}

EXPORT cuLaunchKernel(Module* function, unsigned blocks, unsigned /*y*/, unsigned /*z*/,
                      unsigned threads, unsigned /*thread_y*/, unsigned /*thread_z*/,
                      unsigned shared_bytes, Handle handle, const std::byte* const* parameters,
                      void** /*extra*/) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        const Entry& entry = *function->entry;
        if (blocks == 0 || blocks > unsigned(m.settings.blocks_per_grid) ||
            blocks % entry.cluster != 0 || threads == 0 ||
            threads > std::min<unsigned>(entry.most_threads, m.settings.threads_per_block) ||
            entry.parameter_bytes > 4096 || shared_bytes > function->most_shared_bytes) {
            return invalid_value;
        }
        m.enqueue(stream, Launch{function->entry,
                                 {parameters[0], parameters[0] + entry.parameter_bytes},
                                 blocks,
                                 threads,
                                 shared_bytes});
        return 0;
    });
}

}  // namespace gk::simulator
