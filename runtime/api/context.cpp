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
        device::open(chosen(options.device, "GK_DEVICE", "auto"), device_options));
    engine->math = math;
    engine->prebuilt = prebuilt;
    runtime::Executor& executor = engine->home.executor;
    if (options.should_stop != nullptr)
        executor.should_stop = now_and_then(options.should_stop, options.should_stop_user);
    executor.stored_copier = [prebuilt, &limits = engine->device->limits()](gk::ir::DType type,
                                                                            int rank) {
        return prebuilt::find_copier(prebuilt, type, rank, limits);
    };
    return engine;
}

}  // namespace

Owners Queue::mark() {
    if (!unmarked.empty()) {
        std::unique_ptr<device::Mark> now = executor.stream().mark();
        held.emplace_back(std::move(now), std::exchange(unmarked, {}));
    }
    Owners done;
    for (; !held.empty() && held.front().first->is_reached(); held.pop_front())
        std::ranges::move(held.front().second, std::back_inserter(done));
    return done;
}

Engine::~Engine() {
    // Queued work may still use the counters of other streams, and the arrays that are held.
    if (!others_.empty() || !home.held.empty() || !home.unmarked.empty()) device->settle();
}

Queue& Engine::queue(void* stream) {
    if (stream == nullptr || stream == home.executor.stream().handle()) return home;
    // This one handle stands for another stream in each thread.
    const bool is_per_thread = reinterpret_cast<std::uintptr_t>(stream) == 2;
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<Queue>& found =
        others_[{stream, is_per_thread ? std::this_thread::get_id() : std::thread::id()}];
    if (!found) found = std::make_unique<Queue>(home, stream);
    return *found;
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
    const gk::cache::Counters counters = context->engine->cache->counters();
    const gk::runtime::Usage& usage = context->engine->home.executor.usage();
    const gk_stats all{stats->size,        counters.compiles, counters.compile_ms,
                       counters.disk_hits, usage.launches,    usage.peak_bytes};
    std::memcpy(stats, &all, std::min(stats->size, sizeof all));
}

gk_status gk_context_synchronize(gk_context* context, void* stream, gk_error** error) {
    return guarded(error, [&] {
        Queue& queue = given(context, "the context").engine->queue(stream);
        // The host's code that releases these must not run under the lock.
        Owners waited_for;
        Owners done;
        std::unique_lock lock(queue.mutex);
        waited_for.swap(queue.unmarked);
        lock.unlock();
        queue.executor.stream().synchronize();
        lock.lock();
        done = queue.mark();
        queue.executor.report_faults();
    });
}
