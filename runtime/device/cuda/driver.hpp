// The part of the CUDA driver that gk calls, found at run time. Each function is taken by its
// versioned symbol, so building needs no CUDA header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace gk::device::cuda {

using Status = int;
using Handle = void*;
using Address = std::byte*;

inline constexpr Status out_of_memory = 2;
inline constexpr Status not_initialised = 3;
inline constexpr Status stub_library = 34;
inline constexpr Status no_device = 100;
inline constexpr Status unsupported_ptx = 222;
inline constexpr Status not_ready = 600;

enum class Attribute : int {
    threads_per_block = 1,
    blocks_per_grid = 5,
    shared_bytes_per_block = 8,
    processors = 16,
    threads_per_processor = 39,
    capability_major = 75,
    capability_minor = 76,
    most_shared_bytes = 97,
    memory_pools = 115,
};

struct PoolProperties {
    int allocation_type = 1;  ///< pinned
    int handle_types = 0;
    int location_type = 1;  ///< a device
    int device = 0;
    unsigned char rest[72] = {};
};

struct KernelNode {
    Handle function = nullptr;
    unsigned blocks[3] = {1, 1, 1};
    unsigned threads[3] = {1, 1, 1};
    unsigned shared_bytes = 0;
    void** parameters = nullptr;
    void** extra = nullptr;
};

struct MemsetNode {
    Address to = nullptr;
    std::size_t pitch = 0;
    unsigned value = 0;
    unsigned element_bytes = 1;
    std::size_t width = 0;
    std::size_t height = 1;
};

/// Lets a kernel start once the one before it says so, and wait for that one's end by itself.
struct EarlyEdge {
    unsigned char from_port = 1;  ///< programmatic
    unsigned char to_port = 0;
    unsigned char type = 1;  ///< programmatic
    unsigned char rest[5] = {};
};

/// The same for a launch on a stream.
struct EarlyStart {
    int id = 6;  ///< programmatic stream serialisation
    alignas(8) int is_allowed = 1;
    unsigned char rest[60] = {};
};

struct LaunchConfig {
    unsigned blocks[3] = {1, 1, 1};
    unsigned threads[3] = {1, 1, 1};
    unsigned shared_bytes = 0;
    Handle stream = nullptr;
    const EarlyStart* attributes = nullptr;
    unsigned count = 1;
};

inline constexpr int function_shared_bytes = 8;
inline constexpr int pool_release_threshold = 4;
inline constexpr std::uintptr_t legacy_stream = 1;
inline constexpr std::uintptr_t per_thread_stream = 2;
inline constexpr unsigned non_blocking_stream = 1;
inline constexpr unsigned event_without_timing = 2;
inline constexpr int relaxed_capture = 2;
inline constexpr int capture_active = 1;
inline constexpr unsigned without_destructor_wait = 1;
inline constexpr unsigned move_references = 1;
inline constexpr int pointer_memory_type = 2;
inline constexpr int pointer_device_address = 3;
inline constexpr int pointer_device_ordinal = 9;

struct Driver {
    /// Loads and initialises it, or throws `Unavailable`. An empty path means the system's.
    explicit Driver(std::string path);

    /// Throws an `Error` that names the call, unless the status is 0.
    void check(Status status, const char* call) const;

    int version = 0;  ///< 13000 for CUDA 13.0

    Status (*error_text)(Status, const char**) = nullptr;
    Status (*device_count)(int*) = nullptr;
    Status (*device_get)(int*, int) = nullptr;
    Status (*device_name)(char*, int, int) = nullptr;
    Status (*device_attribute)(int*, Attribute, int) = nullptr;
    Status (*device_memory)(std::size_t*, int) = nullptr;
    Status (*context_retain)(Handle*, int) = nullptr;
    Status (*context_release)(int) = nullptr;
    Status (*context_current)(Handle*) = nullptr;
    Status (*context_push)(Handle) = nullptr;
    Status (*context_pop)(Handle*) = nullptr;
    Status (*context_synchronize)() = nullptr;
    Status (*exchange_capture_mode)(int*) = nullptr;
    Status (*stream_create)(Handle*, unsigned) = nullptr;
    Status (*stream_destroy)(Handle) = nullptr;
    Status (*stream_synchronize)(Handle) = nullptr;
    Status (*stream_id)(Handle, std::uint64_t*) = nullptr;
    Status (*stream_capture)(Handle, int*, std::uint64_t*, Handle*, const Handle**,
                             std::size_t*) = nullptr;
    Status (*stream_wait)(Handle, Handle, unsigned) = nullptr;
    Status (*user_object_create)(Handle*, void*, void (*)(void*), unsigned, unsigned) = nullptr;
    Status (*user_object_release)(Handle, unsigned) = nullptr;
    Status (*graph_retain)(Handle, Handle, unsigned, unsigned) = nullptr;
    Status (*graph_create)(Handle*, unsigned) = nullptr;
    Status (*graph_destroy)(Handle) = nullptr;
    Status (*graph_add_kernel)(Handle*, Handle, const Handle*, std::size_t,
                               const KernelNode*) = nullptr;
    Status (*graph_add_memset)(Handle*, Handle, const Handle*, std::size_t, const MemsetNode*,
                               Handle) = nullptr;
    /// Null before CUDA 12.3.
    Status (*graph_add_edges)(Handle, const Handle*, const Handle*, const EarlyEdge*,
                              std::size_t) = nullptr;
    Status (*graph_instantiate)(Handle*, Handle, unsigned long long) = nullptr;
    Status (*instance_destroy)(Handle) = nullptr;
    Status (*instance_set_kernel)(Handle, Handle, const KernelNode*) = nullptr;
    Status (*instance_set_memset)(Handle, Handle, const MemsetNode*, Handle) = nullptr;
    Status (*instance_launch)(Handle, Handle) = nullptr;
    Status (*event_create)(Handle*, unsigned) = nullptr;
    Status (*event_destroy)(Handle) = nullptr;
    Status (*event_record)(Handle, Handle) = nullptr;
    Status (*event_query)(Handle) = nullptr;
    Status (*event_elapsed)(float*, Handle, Handle) = nullptr;
    Status (*pointer_attributes)(unsigned, int*, void**, const void*) = nullptr;
    Status (*pool_create)(Handle*, const PoolProperties*) = nullptr;
    Status (*pool_destroy)(Handle) = nullptr;
    Status (*pool_set)(Handle, int, void*) = nullptr;
    Status (*pool_trim)(Handle, std::size_t) = nullptr;
    Status (*allocate_from_pool)(Address*, std::size_t, Handle, Handle) = nullptr;
    Status (*free_in_order)(Address, Handle) = nullptr;
    Status (*allocate)(Address*, std::size_t) = nullptr;
    Status (*free)(Address) = nullptr;
    Status (*set_bytes)(Address, unsigned char, std::size_t, Handle) = nullptr;
    Status (*set_words)(Address, unsigned, std::size_t, Handle) = nullptr;
    Status (*upload)(Address, const void*, std::size_t, Handle) = nullptr;
    Status (*download)(void*, const std::byte*, std::size_t, Handle) = nullptr;
    Status (*copy)(Address, const std::byte*, std::size_t, Handle) = nullptr;
    Status (*module_load)(Handle*, const void*) = nullptr;
    Status (*module_unload)(Handle) = nullptr;
    Status (*module_function)(Handle*, Handle, const char*) = nullptr;
    Status (*function_set)(Handle, int, int) = nullptr;
    Status (*launch)(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                     Handle, void**, void**) = nullptr;
    Status (*launch_with)(const LaunchConfig*, Handle, void**, void**) = nullptr;
};

}  // namespace gk::device::cuda
