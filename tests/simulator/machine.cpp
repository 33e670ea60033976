#include "tests/simulator/machine.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

namespace gk::simulator {
namespace {

constexpr std::size_t longest_queue = 256;
constexpr std::uintptr_t per_thread_handle = 2;
constexpr std::uintptr_t first_handle = 0x1000;

}  // namespace

Machine& machine() {
    static auto* const only = [] {
        auto* const made = new Machine;
        // A program that only loads this library cannot configure it, and `gk build` plans for real
        // GPUs.
        if (std::getenv("GK_TEST_FULL_BLOCKS") != nullptr)
            made->settings = {.threads_per_block = 1024, .threads_per_processor = 2048};
        return made;
    }();
    return *only;
}

std::uint64_t thread_number() {
    static std::atomic<std::uint64_t> next = 0;
    thread_local const std::uint64_t own = ++next;
    return own;
}

std::shared_ptr<Stream> Machine::new_stream(bool is_blocking) {
    std::erase_if(all_, [](const auto& old) { return old.use_count() == 1 && old->queue.empty(); });
    return all_.emplace_back(std::make_shared<Stream>(Stream{next_id++, is_blocking}));
}

std::shared_ptr<Stream> Machine::stream(std::uintptr_t handle) {
    if (handle < per_thread_handle) return legacy_;
    if (handle == per_thread_handle) {
        std::shared_ptr<Stream>& own = per_thread_[thread_number()];
        if (!own) own = new_stream(true);
        return own;
    }
    const auto found = streams.find(handle);
    if (found != streams.end()) return found->second;
    violation = "a use of a stream that was destroyed";
    return nullptr;
}

std::uintptr_t Machine::create_stream(bool is_blocking) {
    std::uintptr_t handle = first_handle;
    while (streams.contains(handle)) ++handle;
    streams[handle] = new_stream(is_blocking);
    return handle;
}

void Machine::enqueue(Stream& stream, Work work) {
    if (stream.capture) {
        stream.capture->graph->nodes.push_back(std::move(work));
        return;
    }
    if (stream.is_blocking) drain(*legacy_);
    for (const std::shared_ptr<Stream>& other : all_) {
        if (&stream == legacy_.get() && other->is_blocking) drain(*other);
    }
    stream.queue.push_back(std::move(work));
    if (stream.queue.size() > longest_queue || !violation.empty()) drain(stream);
}

void Machine::run(std::span<const Launch> launches) {
    if (violation.empty()) violation = run_grids(launches, arena, settings.seed++);
}

void Machine::drain(Stream& stream, const bool& enough) {
    while (!enough && !stream.queue.empty()) {
        const Work work = std::move(stream.queue.front());
        stream.queue.pop_front();
        if (const auto* launch = std::get_if<Launch>(&work)) {
            run({launch, 1});
        } else {
            std::get<Action>(work)();
        }
    }
}

void Machine::drain_all() {
    const auto has_work = [](const auto& stream) { return !stream->queue.empty(); };
    while (std::ranges::any_of(all_, has_work)) {
        // An action may run another stream's work, so all come before any launch is taken.
        for (const std::shared_ptr<Stream>& stream : all_) {
            while (has_work(stream) && std::holds_alternative<Action>(stream->queue.front())) {
                const Action action = std::get<Action>(std::move(stream->queue.front()));
                stream->queue.pop_front();
                action();
            }
        }
        std::vector<Launch> launches;
        for (const std::shared_ptr<Stream>& stream : all_) {
            if (!has_work(stream) || !std::holds_alternative<Launch>(stream->queue.front()))
                continue;
            launches.push_back(std::get<Launch>(std::move(stream->queue.front())));
            stream->queue.pop_front();
        }
        if (!launches.empty()) run(launches);
    }
}

bool Machine::spoil(const std::function<bool(const Capture&)>& forbids) {
    bool any = false;
    for (const std::shared_ptr<Stream>& stream : all_) {
        if (stream->capture && forbids(*stream->capture)) any = stream->capture->is_spoiled = true;
    }
    return any;
}

void configure(const Settings& settings) {
    machine().drain_all();
    machine().settings = settings;
    machine().violation.clear();
    machine().census.failed_a_release = false;
}

Settings& settings() { return machine().settings; }

Census census() { return machine().census; }

std::string library() {
    Dl_info found{};
    dladdr(reinterpret_cast<void*>(&machine), &found);
    return found.dli_fname;
}

}  // namespace gk::simulator
