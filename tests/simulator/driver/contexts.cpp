// Devices and contexts.
#include <cstring>

#include "tests/simulator/driver/calls.hpp"

namespace gk::simulator {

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

}  // namespace gk::simulator
