// Allocations, fills and copies.
#include <cstring>

#include "tests/simulator/driver/calls.hpp"

namespace gk::simulator {
namespace {

bool is_pinned(const Machine& m, const void* pointer) {
    const auto* const byte = static_cast<const std::byte*>(pointer);
    const auto after = m.pinned.upper_bound(byte);
    return after != m.pinned.begin() && byte < std::prev(after)->first + std::prev(after)->second;
}

Status queue_on(Handle handle, std::vector<const void*> ranges, std::size_t bytes, Action work) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        m.enqueue(stream, on_ranges(m, ranges, bytes, work));
        return 0;
    });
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

}  // namespace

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

}  // namespace gk::simulator
