#include <dlpack/dlpack.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "runtime/api/handles.hpp"

namespace gk::api {
namespace {

using dsl::ErrorKind;
using ir::DType;

// Older DLPack headers have no names for these.
constexpr std::uint8_t dlpack_bool = 6;
constexpr std::uint8_t dlpack_f8e4m3 = 10;
constexpr std::uint8_t dlpack_f8e5m2 = 12;

DLDataType dlpack_type(DType type) {
    const int code = type == DType::boolean  ? int{dlpack_bool}
                     : type == DType::f8e4m3 ? int{dlpack_f8e4m3}
                     : type == DType::f8e5m2 ? int{dlpack_f8e5m2}
                     : type == DType::bf16   ? int{kDLBfloat}
                     : is_complex(type)      ? int{kDLComplex}
                     : is_float(type)        ? int{kDLFloat}
                     : is_signed(type)       ? int{kDLInt}
                                             : int{kDLUInt};
    return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

gk_dtype type_of(DLDataType wanted) {
    for (int type = 0; type < ir::dtype_count; ++type) {
        const DLDataType own = dlpack_type(static_cast<DType>(type));
        if (own.code == wanted.code && own.bits == wanted.bits && wanted.lanes == 1)
            return static_cast<gk_dtype>(type);
    }
    refuse(ErrorKind::type, fmt::format("gk has no element type for DLPack's code {} of {} bits",
                                        wanted.code, wanted.bits));
}

DLDevice dlpack_device(const device::Device& device) {
    const std::string_view name = device.name();
    if (name == "cpu") return {kDLCPU, 0};
    DLDevice gpu{kDLCUDA, 0};
    std::from_chars(name.data() + name.find(':') + 1, name.data() + name.size(), gpu.device_id);
    return gpu;
}

/// A tensor's own word for where it lies spares asking the driver.
bool can_reach(const device::Device& device, DLDevice place) {
    const DLDevice own = dlpack_device(device);
    if (own.device_type == kDLCPU)
        return place.device_type == kDLCPU || place.device_type == kDLCUDAHost;
    return (place.device_type == kDLCUDA || place.device_type == kDLCUDAManaged) &&
           place.device_id == own.device_id;
}

std::span<const std::int64_t> checked_shape(int rank, const std::int64_t* shape) {
    if (rank < 0 || rank > ir::max_rank)
        refuse(ErrorKind::limit,
               fmt::format("an array has 0 to {} axes, not {}", ir::max_rank, rank));
    const std::span sizes(rank == 0 ? shape : &given(shape, "the shape"), rank);
    double elements = 1;
    for (const std::int64_t size : sizes) {
        if (size < 0)
            refuse(ErrorKind::value,
                   fmt::format("a size cannot be negative, but this one is {}", size));
        elements *= static_cast<double>(std::max<std::int64_t>(size, 1));
    }
    if (elements > 0x1p48) refuse(ErrorKind::limit, "the shape has more than 2^48 elements");
    return sizes;
}

Reference<gk_array> wrap(gk_context* context, void* data, gk_dtype dtype,
                         std::span<const std::int64_t> shape, const std::int64_t* strides) {
    const DType type = element_type(dtype);
    const bool is_empty = std::ranges::count(shape, 0) > 0;
    ir::InputFacts facts = runtime::dense_facts(shape, reinterpret_cast<std::uint64_t>(data));
    if (strides != nullptr) std::copy_n(strides, shape.size(), facts.strides.begin());
    if (!is_empty && (data == nullptr || facts.address % size_of(part_type(type)) != 0))
        refuse(ErrorKind::argument,
               fmt::format("the address {} is null, or not aligned for {}", data, name_of(type)));
    Reference<gk_array> made(new_array(given(context, "the context").engine, {facts}, type,
                                       static_cast<int>(shape.size())));
    made->lineage.set({.has_host_memory = true});
    return made;
}

template <typename T>
std::shared_ptr<void> keeper_of(T* owner, void (*release)(T*)) {
    if (release == nullptr) return nullptr;
    return std::shared_ptr<T>(owner, [release](T* done) {
        const device::HostTurn turn;
        release(done);
    });
}

/// Throws the late error of a call that the array may have come through.
void check_lineage(const gk_array& array) {
    Engine& engine = *array.engine;
    if (engine.is_cpu()) return;
    const Lineage lineage = array.lineage.get();
    if (lineage.has_other_streams) {
        engine.finish_all();
    } else {
        engine.finish(engine.home);
    }
    engine.late_errors.raise_for_read(lineage);
}

struct Export {
    DLManagedTensor tensor{};
    Reference<gk_array> array;
    bool is_used_elsewhere = false;
};

}  // namespace

DType element_type(gk_dtype dtype) {
    if (static_cast<unsigned>(dtype) >= ir::dtype_count)
        refuse(ErrorKind::type, fmt::format("{} is no element type", static_cast<int>(dtype)));
    return static_cast<DType>(dtype);
}

gk_layout layout_of(const ir::InputFacts& facts, DType type, int rank) {
    gk_layout layout{static_cast<gk_dtype>(type), rank};
    std::copy_n(facts.sizes.begin(), rank, layout.shape);
    std::copy_n(facts.strides.begin(), rank, layout.strides);
    return layout;
}

gk_array* new_array(std::shared_ptr<Engine> engine, runtime::Datum datum, DType type, int rank) {
    const gk_layout layout = layout_of(datum.facts, type, rank);
    return new gk_array{.engine = std::move(engine), .datum = std::move(datum), .layout = layout};
}

}  // namespace gk::api

using namespace gk;
using namespace gk::api;

const char* gk_dtype_name(gk_dtype dtype) {
    return static_cast<unsigned>(dtype) < ir::dtype_count
               ? name_of(static_cast<DType>(dtype)).data()
               : nullptr;
}
size_t gk_dtype_size(gk_dtype dtype) {
    return gk_dtype_name(dtype) != nullptr ? size_of(static_cast<DType>(dtype)) : 0;
}

gk_status gk_array_create(gk_context* context, gk_dtype dtype, int rank, const int64_t* shape,
                          const void* host, gk_array** array, gk_error** error) {
    return guarded(error, [&] {
        Engine& engine = *given(context, "the context").engine;
        const DType type = element_type(dtype);
        const std::span sizes = checked_shape(rank, shape);
        // Not by the executor, whose lock another thread's long call may hold.
        device::Stream& stream = engine.device->stream();
        refuse_in_capture(stream.capture(), "create an array");
        const auto memory = std::make_shared<runtime::Allocation>(
            stream, runtime::dense_bytes(sizes, type), engine.home.executor.usage());
        if (host != nullptr) stream.upload(memory->data(), host, memory->bytes());
        gk_array*& made = given(array, "the place for the array");
        made = new_array(
            context->engine,
            {runtime::dense_facts(sizes, reinterpret_cast<std::uint64_t>(memory->data())), memory},
            type, rank);
    });
}

gk_status gk_array_wrap(gk_context* context, void* data, gk_dtype dtype, int rank,
                        const int64_t* shape, const int64_t* strides, void (*release)(void* owner),
                        void* owner, gk_array** array, gk_error** error) {
    return caught(error, [&] {
        std::shared_ptr<void> keeper = keeper_of(owner, release);
        Reference<gk_array> made = wrap(context, data, dtype, checked_shape(rank, shape), strides);
        made->owner = std::move(keeper);
        made->is_reachable =
            std::count(shape, shape + rank, 0) > 0 || made->engine->device->can_reach(data);
        gk_array*& place = given(array, "the place for the array");
        place = made.release();
    });
}

gk_status gk_array_from_dlpack(gk_context* context, DLManagedTensor* tensor, gk_array** array,
                               gk_error** error) {
    return caught(error, [&] {
        const DLTensor& view = given(tensor, "the tensor").dl_tensor;
        std::shared_ptr<void> owner = keeper_of(tensor, tensor->deleter);
        Reference<gk_array> made =
            wrap(context, static_cast<char*>(view.data) + view.byte_offset, type_of(view.dtype),
                 checked_shape(view.ndim, view.shape), view.strides);
        made->owner = std::move(owner);
        made->is_reachable = can_reach(*made->engine->device, view.device);
        gk_array*& place = given(array, "the place for the array");
        place = made.release();
    });
}

gk_status gk_array_to_dlpack(gk_array* array, void* stream, DLManagedTensor** tensor,
                             gk_error** error) {
    return guarded(error, [&] {
        device::Device& device = *given(array, "the array").engine->device;
        if (stream != nullptr) device.stream().precede(stream);
        auto made = std::make_unique<Export>(
            Export{{},
                   Reference<gk_array>(retain(array)),
                   stream != nullptr && stream != device.stream().handle()});
        gk_layout& layout = array->layout;
        made->tensor.dl_tensor = {array->datum.data(),
                                  dlpack_device(device),
                                  layout.rank,
                                  dlpack_type(static_cast<DType>(layout.dtype)),
                                  layout.shape,
                                  layout.strides,
                                  0};
        made->tensor.manager_ctx = made.get();
        made->tensor.deleter = [](DLManagedTensor* done) {
            const device::Visit visit;
            const std::unique_ptr<Export> owner(static_cast<Export*>(done->manager_ctx));
            // The consumer's stream may still read it, and may be gone by now.
            if (!owner->is_used_elsewhere) return;
            const device::ForkPoint waiting;
            owner->array->engine->device->settle();
        };
        DLManagedTensor*& place = given(tensor, "the place for the tensor");
        place = &made.release()->tensor;
    });
}

gk_array* gk_array_retain(gk_array* array) { return retain(array); }
void gk_array_release(gk_array* array) {
    // Python wraps each argument anew, and the end of a wrapped array takes no lock.
    if (array == nullptr || array->datum.memory) return release(array);
    if (drop(array)) delete array;
}
const gk_layout* gk_array_layout(const gk_array* array) { return &array->layout; }
void* gk_array_data(const gk_array* array) { return array->datum.data(); }
const char* gk_array_device(const gk_array* array) { return array->engine->device->name().c_str(); }

gk_status gk_array_read(gk_array* array, gk_dtype dtype, void* host, size_t count,
                        gk_error** error) {
    return guarded(error, [&] {
        const DType own = element_type(given(array, "the array").layout.dtype);
        const DType wanted = element_type(dtype);
        runtime::Value value{check::Description::array(own, array->layout.rank), {array->datum}};
        if (std::cmp_not_equal(value.size(), count))
            refuse(ErrorKind::shape,
                   fmt::format("the array has {} elements, not {}", value.size(), count));
        if (is_complex(own) && !is_complex(wanted))
            refuse(ErrorKind::type,
                   fmt::format("{} cannot hold a complex number", name_of(wanted)));
        if (!array->is_reachable)
            refuse(ErrorKind::argument, "the array is not in its device's memory");
        Queue& home = array->engine->home;
        refuse_in_capture(home.executor.stream().capture(), "read an array");
        check_lineage(*array);
        const std::scoped_lock lock(home.mutex);
        if (count == 0) return;
        auto* next = &given(static_cast<std::byte*>(host), "the place for the elements");
        if (!runtime::is_dense(array->datum.facts, array->layout.rank))
            value.slots[0] = home.executor.copy(array->datum, own, array->layout.rank);
        if (wanted == own) {
            home.executor.download(value.slots[0], own, 0, value.size(), next);
            return;
        }
        for (const ir::Scalar& element : value.elements(home.executor, 0, value.size())) {
            // A real number's imaginary part is all zero bits.
            const std::size_t room = size_of(wanted) / part_count(own);
            const ir::Scalar converted = element.cast(part_type(wanted));
            std::memset(next, 0, room);
            std::memcpy(std::exchange(next, next + room), &converted.bits,
                        size_of(converted.dtype));
        }
    });
}
