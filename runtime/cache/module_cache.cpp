#include "runtime/cache/module_cache.hpp"

#include <unistd.h>
#include <xxhash.h>

#include <charconv>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <future>
#include <map>
#include <thread>
#include <utility>

#include "runtime/cache/disk_store.hpp"

namespace gk::cache {
namespace {

using ModulePtr = std::shared_ptr<const Module>;

std::string environment(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

}  // namespace

Key Key::of(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return {hash.high64, hash.low64};
}

Key Key::of(const Compiler& compiler, std::string_view source) {
    return of(compiler.identity() + '\0' + std::string(source));
}

Options Options::from_environment() {
    Options options{environment("GK_CACHE_DIR")};
    if (options.directory.empty() && !environment("XDG_CACHE_HOME").empty())
        options.directory = environment("XDG_CACHE_HOME") + "/gk";
    if (options.directory.empty() && !environment("HOME").empty())
        options.directory = environment("HOME") + "/.cache/gk";
    if (const std::string size = environment("GK_CACHE_MB"); !size.empty()) {
        std::uint32_t megabytes = 0;
        const auto [end, error] =
            std::from_chars(size.data(), size.data() + size.size(), megabytes);
        if (error != std::errc{} || end != size.data() + size.size()) {
            throw std::invalid_argument("GK_CACHE_MB must be a whole number of megabytes, not '" +
                                        size + "'");
        }
        options.disk_bytes = std::uint64_t{megabytes} << 20;
    }
    return options;
}

class ModuleCache::State {
public:
    explicit State(Options given) : options(std::move(given)), disk(options) {}

    ModulePtr get(const Compiler& compiler, const std::string& source, const StopSignal& stop,
                  const std::function<void()>& before_compiling = {}) {
        const Key key = Key::of(compiler, source);
        std::unique_lock lock(mutex);
        // A fork may come while the host is asked whether to stop. No compile goes on in the child.
        if (const pid_t now = getpid(); std::exchange(process_, now) != now) forget_all();
        if (const auto known = modules.find(key); known != modules.end()) {
            const std::shared_future<ModulePtr> future = known->second;
            lock.unlock();
            if (!stop.wait_for(future)) throw Interrupted{};
            // Null if the thread that was compiling it has been stopped.
            if (ModulePtr module = future.get()) return module;
            return get(compiler, source, stop, before_compiling);
        }
        std::promise<ModulePtr> promise;
        modules[key] = promise.get_future();
        lock.unlock();
        try {
            ModulePtr module = make(compiler, source, key, stop, before_compiling);
            promise.set_value(module);
            return module;
        } catch (const Interrupted&) {
            lock.lock();
            modules.erase(key);
            promise.set_value(nullptr);
            throw;
        } catch (...) {
            promise.set_exception(std::current_exception());
            lock.lock();
            modules.erase(key);
            throw;
        }
    }

    const Options options;
    DiskStore disk;
    mutable std::mutex mutex;
    std::map<Key, std::shared_future<ModulePtr>> modules;
    Counters counters;

private:
    void forget_all() {
        modules.clear();
        oldest_first_.clear();
        bytes_ = 0;
    }

    ModulePtr make(const Compiler& compiler, const std::string& source, Key key,
                   const StopSignal& stop, const std::function<void()>& before_compiling) {
        stop.throw_if_stopped();
        std::optional<Module> module = disk.read(EntryKind::module, key);
        const bool was_on_disk = module.has_value();
        if (!was_on_disk && before_compiling) before_compiling();
        const auto start = std::chrono::steady_clock::now();
        if (!was_on_disk) module = compiler.compile(source, stop);
        const std::chrono::duration<double, std::milli> took =
            std::chrono::steady_clock::now() - start;
        if (!was_on_disk) disk.write(EntryKind::module, key, *module);

        const std::scoped_lock lock(mutex);
        ++(was_on_disk ? counters.disk_hits : counters.compiles);
        if (!was_on_disk) counters.compile_ms += took.count();
        bytes_ +=
            oldest_first_.emplace_back(key, module->binary.size() + module->ptx.size()).second;
        for (; bytes_ > options.memory_bytes && oldest_first_.size() > 1;
             oldest_first_.pop_front()) {
            modules.erase(oldest_first_.front().first);
            bytes_ -= oldest_first_.front().second;
        }
        return std::make_shared<Module>(std::move(*module));
    }

    std::deque<std::pair<Key, std::uint64_t>> oldest_first_;
    std::uint64_t bytes_ = 0;
    pid_t process_ = getpid();
};

ModuleCache::ModuleCache(Options options) : state_(std::make_unique<State>(std::move(options))) {}
ModuleCache::~ModuleCache() = default;

ModulePtr ModuleCache::get(const Compiler& compiler, const std::string& source) {
    return state_->get(compiler, source, {});
}

std::vector<ModulePtr> ModuleCache::get(const Compiler& compiler,
                                        std::span<const std::string> sources,
                                        const StopSignal& stop) {
    std::vector<ModulePtr> modules(sources.size());
    std::atomic<std::size_t> next = 0;
    const auto work = [&](const std::function<void()>& before_compiling) {
        for (std::size_t i = next++; i < sources.size(); i = next++)
            modules[i] = state_->get(compiler, sources[i], stop, before_compiling);
    };
    // A thread takes longer to start than an entry to read, so none starts before the first miss.
    std::vector<std::future<void>> helpers;
    work([&] {
        while (next < sources.size() && helpers.size() + 1 < std::thread::hardware_concurrency() &&
               helpers.size() + 1 < sources.size())
            helpers.push_back(std::async(std::launch::async, work, nullptr));
    });
    for (std::future<void>& helper : helpers) {
        stop.wait_for(helper);
        helper.get();
    }
    return modules;
}

void ModuleCache::forget(Key key) {
    const std::scoped_lock lock(state_->mutex);
    state_->modules.erase(key);
    state_->disk.remove(EntryKind::module, key);
}

std::optional<std::string> ModuleCache::read_plan(Key key) {
    std::optional<Module> entry = state_->disk.read(EntryKind::plan, key);
    return entry ? std::optional(std::move(entry->binary)) : std::nullopt;
}

void ModuleCache::write_plan(Key key, std::string bytes) {
    state_->disk.write(EntryKind::plan, key, {.binary = std::move(bytes)});
}

Counters ModuleCache::counters() const {
    const std::scoped_lock lock(state_->mutex);
    return state_->counters;
}

const Options& ModuleCache::options() const { return state_->options; }
DiskUsage ModuleCache::disk_usage() const { return state_->disk.usage(); }
DiskUsage ModuleCache::clear() { return state_->disk.clear(); }

}  // namespace gk::cache
