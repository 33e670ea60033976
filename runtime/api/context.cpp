#include <algorithm>
#include <chrono>
#include <cstring>
#include <sstream>

#include "runtime/api/handles.hpp"
#include "runtime/device/system.hpp"
#include "runtime/prebuilt/finder.hpp"

namespace gk::api {
namespace {

std::string chosen(const char* option, const char* variable, const char* missing) {
    if (option != nullptr) return option;
    const std::string set = device::environment(variable);
    return set.empty() ? missing : set;
}

/// The host's question may be dear, as where it takes a lock, so it is not asked at every pass.
std::function<bool()> now_and_then(int (*should_stop)(void*), void* user) {
    using Clock = std::chrono::steady_clock;
    const auto next = std::make_shared<std::atomic<Clock::time_point>>();
    return [should_stop, user, next] {
        const Clock::time_point now = Clock::now();
        if (now < next->load()) return false;
        *next = now + std::chrono::milliseconds(50);
        const device::HostTurn turn;
        return should_stop(user) != 0;
    };
}

std::shared_ptr<Engine> start_engine(const gk_context_options& options) {
    cache::Options cache_options = cache::Options::from_environment();
    if (options.cache_dir != nullptr) cache_options.directory = options.cache_dir;
    const std::string prebuilt = prebuilt::is_folder(cache_options.directory)
                                     ? std::exchange(cache_options.directory, {})
                                     : "";
    device::Options device_options{.cache = std::make_shared<cache::ModuleCache>(cache_options),
                                   .load_ptx = device::environment("GK_LOAD") == "ptx",
                                   .has_prebuilt_kernels = !prebuilt.empty(),
                                   .stream = options.stream};
    std::istringstream folders(options.nvrtc_dirs != nullptr ? options.nvrtc_dirs : "");
    for (std::string folder; std::getline(folders, folder, ':');)
        device_options.nvrtc_folders.push_back(folder);
    const ir::MathMode math = ir::math_mode_named(chosen(options.math, "GK_MATH", "default"));
    auto engine = std::make_shared<Engine>(
        device_options.cache,
        device::open(chosen(options.device, "GK_DEVICE", "auto"), device_options),
        options.memory_limit);
    engine->math = math;
    engine->prebuilt = prebuilt;
    runtime::Executor& executor = engine->home.executor;
    if (options.should_stop != nullptr)
        executor.should_stop = now_and_then(options.should_stop, options.should_stop_user);
    executor.make_copier = [prebuilt, &device = *engine->device](ir::DType type, int rank) {
        return prebuilt::make_copier(prebuilt, type, rank, device);
    };
    return engine;
}

}  // namespace

void refuse_in_capture(std::uint64_t capture, const char* deed) {
    if (capture != 0)
        refuse(dsl::ErrorKind::context,
               std::string("cannot ") + deed + " while the stream is being captured in a graph");
}

}  // namespace gk::api

using namespace gk::api;

const char* gk_version() { return GK_VERSION; }

gk_status gk_context_create(const gk_context_options* options, gk_context** context,
                            gk_error** error) {
    return guarded(error, [&] {
        gk_context_options known{};
        if (options != nullptr) std::memcpy(&known, options, std::min(options->size, sizeof known));
        gk_context*& made = given(context, "the place for the context");
        made = new gk_context{.engine = start_engine(known)};
    });
}

gk_context* gk_context_retain(gk_context* context) { return retain(context); }
void gk_context_release(gk_context* context) { release(context); }
const char* gk_context_device(const gk_context* context) {
    return context->engine->device->name().c_str();
}
void* gk_context_stream(const gk_context* context) {
    return context->engine->device->stream().handle();
}

void gk_context_stats(const gk_context* context, gk_stats* stats) {
    const gk::device::Visit visit;
    const gk::cache::Counters counters = context->engine->cache->counters();
    const gk::runtime::Usage& usage = context->engine->home.executor.usage();
    const gk_stats all{stats->size,    counters.compiles, counters.compile_ms, counters.disk_hits,
                       usage.launches, usage.peak_bytes,  usage.memory_limit};
    std::memcpy(stats, &all, std::min(stats->size, sizeof all));
}

gk_status gk_context_synchronize(gk_context* context, void* stream, gk_error** error) {
    return guarded(error, [&] {
        Engine& engine = *given(context, "the context").engine;
        const auto [queue, capture] = engine.destination(stream);
        refuse_in_capture(capture, "synchronize");
        engine.finish(*queue);
        engine.late_errors.raise_after_wait(queue->id);
    });
}

gk_status gk_context_synchronize_all(gk_context* context, gk_error** error) {
    return guarded(error, [&] {
        Engine& engine = *given(context, "the context").engine;
        engine.finish_all();
        engine.late_errors.raise_after_wait(std::nullopt);
    });
}

gk_status gk_context_wait(gk_context* context, void* stream, gk_error** error) {
    return guarded(error, [&] {
        Engine& engine = *given(context, "the context").engine;
        const auto [queue, capture] = engine.destination(stream);
        if (capture == 0) engine.finish(*queue);
    });
}

void gk_hand_over_errors() { guarded(nullptr, LateErrors::hand_over); }
