#include "runtime/device/cuda/driver.hpp"

#include <fmt/core.h>

#include "runtime/device/system.hpp"

namespace gk::device::cuda {
namespace {

constexpr int oldest_version = 12000;
constexpr int early_edges_version = 12030;
constexpr const char* after_fork =
    "CUDA is not usable in this process, as happens in a child that was forked after CUDA had "
    "started; spawn the process instead, or use the CPU device";
constexpr const char* advice = "install an NVIDIA driver, version 525 or later";

}  // namespace

Driver::Driver(std::string path) {
    if (path.empty()) path = environment("GK_CUDA_DRIVER");
    const Library library(path.empty() ? "libcuda.so.1" : path, advice);
    Status (*initialise)(unsigned) = nullptr;
    Status (*get_version)(int*) = nullptr;
    library.find(initialise, "cuInit");
    library.find(get_version, "cuDriverGetVersion");
    const Status started = initialise(0);
    if (started == stub_library)
        throw Unavailable(
            fmt::format("the CUDA driver that was found is only the toolkit's stub; {}", advice));
    if (started == not_initialised) throw Unavailable(after_fork);
    if (started == no_device)
        throw Unavailable("the CUDA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    if (started != 0 || get_version(&version) != 0)
        throw Unavailable(
            fmt::format("the CUDA driver did not start (error {}); check nvidia-smi", started));
    if (version < oldest_version)
        throw Unavailable(fmt::format("the driver is for CUDA {}.{}, which is too old; {}",
                                      version / 1000, version % 1000 / 10, advice));

    library.find(error_text, "cuGetErrorString");
    library.find(device_count, "cuDeviceGetCount");
    library.find(device_get, "cuDeviceGet");
    library.find(device_name, "cuDeviceGetName");
    library.find(device_attribute, "cuDeviceGetAttribute");
    library.find(device_memory, "cuDeviceTotalMem_v2");
    library.find(context_retain, "cuDevicePrimaryCtxRetain");
    library.find(context_release, "cuDevicePrimaryCtxRelease_v2");
    library.find(context_current, "cuCtxGetCurrent");
    library.find(context_push, "cuCtxPushCurrent_v2");
    library.find(context_pop, "cuCtxPopCurrent_v2");
    library.find(context_synchronize, "cuCtxSynchronize");
    library.find(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
    library.find(stream_create, "cuStreamCreate");
    library.find(stream_destroy, "cuStreamDestroy_v2");
    library.find(stream_synchronize, "cuStreamSynchronize");
    library.find(stream_id, "cuStreamGetId");
    library.find(stream_capture, "cuStreamGetCaptureInfo_v2");
    library.find(stream_wait, "cuStreamWaitEvent");
    library.find(user_object_create, "cuUserObjectCreate");
    library.find(user_object_release, "cuUserObjectRelease");
    library.find(graph_retain, "cuGraphRetainUserObject");
    library.find(graph_create, "cuGraphCreate");
    library.find(graph_destroy, "cuGraphDestroy");
    library.find(graph_add_kernel, "cuGraphAddKernelNode");
    library.find(graph_add_memset, "cuGraphAddMemsetNode");
    if (version >= early_edges_version) library.find(graph_add_edges, "cuGraphAddDependencies_v2");
    library.find(graph_instantiate, "cuGraphInstantiateWithFlags");
    library.find(instance_destroy, "cuGraphExecDestroy");
    library.find(instance_set_kernel, "cuGraphExecKernelNodeSetParams");
    library.find(instance_set_memset, "cuGraphExecMemsetNodeSetParams");
    library.find(instance_launch, "cuGraphLaunch");
    library.find(event_create, "cuEventCreate");
    library.find(event_destroy, "cuEventDestroy_v2");
    library.find(event_record, "cuEventRecord");
    library.find(event_query, "cuEventQuery");
    library.find(event_elapsed, "cuEventElapsedTime");
    library.find(pointer_attributes, "cuPointerGetAttributes");
    library.find(pool_create, "cuMemPoolCreate");
    library.find(pool_destroy, "cuMemPoolDestroy");
    library.find(pool_set, "cuMemPoolSetAttribute");
    library.find(pool_trim, "cuMemPoolTrimTo");
    library.find(allocate_from_pool, "cuMemAllocFromPoolAsync");
    library.find(free_in_order, "cuMemFreeAsync");
    library.find(allocate, "cuMemAlloc_v2");
    library.find(free, "cuMemFree_v2");
    library.find(set_bytes, "cuMemsetD8Async");
    library.find(set_words, "cuMemsetD32Async");
    library.find(upload, "cuMemcpyHtoDAsync_v2");
    library.find(download, "cuMemcpyDtoHAsync_v2");
    library.find(copy, "cuMemcpyDtoDAsync_v2");
    library.find(module_load, "cuModuleLoadData");
    library.find(module_unload, "cuModuleUnload");
    library.find(module_function, "cuModuleGetFunction");
    library.find(function_set, "cuFuncSetAttribute");
    library.find(launch, "cuLaunchKernel");
    library.find(launch_with, "cuLaunchKernelEx");
}

void Driver::check(Status status, const char* call) const {
    if (status == 0) return;
    if (status == not_initialised) throw Unavailable(after_fork);
    if (status == unsupported_ptx) {
        throw Unavailable(
            "NVRTC is newer than the driver, which cannot read its PTX; update the driver, or name "
            "an older NVRTC in GK_NVRTC");
    }
    const char* text = nullptr;
    if (error_text(status, &text) != 0) text = "unknown error";
    throw Error(fmt::format("the CUDA driver failed to {}: {} (error {})", call, text, status));
}

}  // namespace gk::device::cuda
