#include "runtime/api/engine.hpp"

#include <algorithm>
#include <iostream>

#include "runtime/device/await.hpp"
#include "runtime/session/kernel_prints.hpp"

namespace gk::api {
namespace {

/// Nothing tells that a stream is gone, so at this many the engine waits once and starts afresh.
/// PyTorch's two usual priorities have 64 streams between them.
constexpr std::size_t max_queues = 128;

/// Waits for the queue's long loops. Returns false if the host asks to stop first.
bool await_loops(Queue& queue) {
    std::unique_lock lock(queue.mutex);
    const std::shared_ptr<const device::Mark> end = queue.executor.end_of_loops();
    lock.unlock();
    return !end || device::await(*end, StopSignal(queue.executor.should_stop));
}

/// Other threads go on calling during the wait, so only the work from before it counts as done.
/// Returns false if the host asked to stop.
template <typename Wait>
[[nodiscard]] bool finish_queues(std::span<Queue* const> queues, Wait wait) {
    const bool is_whole =
        std::ranges::all_of(queues, [](Queue* queue) { return await_loops(*queue); });
    Owners waited_for;
    std::vector<std::uint64_t> records;
    for (Queue* const queue : queues) {
        const std::scoped_lock lock(queue->mutex);
        if (!is_whole) queue->executor.stop_loops();
        queue->give_up_owners(waited_for);
        records.push_back(queue->executor.faults().opened());
    }
    {
        const device::ForkPoint waiting;
        wait();
    }
    for (std::size_t i = 0; i < queues.size(); ++i) {
        const std::scoped_lock lock(queues[i]->mutex);
        queues[i]->executor.collect_faults(records[i]);
    }
    return is_whole;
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

void Queue::give_up_owners(Owners& to) {
    std::ranges::move(unmarked, std::back_inserter(to));
    unmarked.clear();
    for (; !held.empty(); held.pop_front())
        std::ranges::move(held.front().second, std::back_inserter(to));
}

Engine::Engine(std::shared_ptr<cache::ModuleCache> cache, std::shared_ptr<device::Device> device,
               std::uint64_t memory_limit)
    : cache(std::move(cache)),
      device(std::move(device)),
      shared_home(enlist(std::make_shared<Queue>(this->device, memory_limit))) {}

Engine::~Engine() {
    // Queued work may still use the arrays that are held.
    if (!others_.empty() || !home.held.empty() || !home.unmarked.empty()) device->settle();
}

std::shared_ptr<Queue> Engine::enlist(std::shared_ptr<Queue> queue) {
    queue->executor.on_late_fault = [this, &id = queue->id](runtime::Fault fault) {
        late_errors.add(std::move(fault), id);
    };
    queue->executor.on_print = runtime::kernel_printer([](const std::string& line) {
        std::cout << line << '\n' << std::flush;
    });
    return queue;
}

Engine::Destination Engine::destination(void* stream) {
    device::Stream& own = home.executor.stream();
    if (stream == nullptr || stream == own.handle()) return {shared_home, own.capture()};
    const auto [id, capture] = device->identify(stream);
    Queues retired;
    const std::scoped_lock lock(mutex_);
    // Captured work uses none of a queue's state but its plans, so any with that handle serves.
    const auto found =
        std::ranges::find_if(others_, [&, id = id](const std::shared_ptr<Queue>& queue) {
            return id == 0
                       ? queue->stream->handle() == stream
                       : queue->id == id || (queue->id == 0 && queue->stream->handle() == stream);
        });
    if (found != others_.end()) {
        if (id != 0 && (*found)->id == 0) (*found)->id = id;
        return {*found, capture};
    }
    if (others_.size() >= max_queues) retire_idle_queues(retired);
    others_.push_back(enlist(std::make_shared<Queue>(home, stream)));
    others_.back()->id = id;
    return {others_.back(), capture};
}

void Engine::retire_idle_queues(Queues& retired) {
    std::ranges::copy_if(others_, std::back_inserter(retired),
                         [](const auto& queue) { return queue.use_count() == 1; });
    device->synchronize();
    for (const std::shared_ptr<Queue>& queue : retired) {
        const std::scoped_lock lock(queue->mutex);
        queue->executor.collect_faults(queue->executor.faults().opened());
        std::erase(others_, queue);
    }
}

std::shared_ptr<runtime::Recording> Engine::recording(const Destination& destination) {
    device::Stream& stream = destination.queue->executor.stream();
    const std::tuple key(
        destination.capture, stream.handle(),
        device::is_per_thread(stream.handle()) ? std::this_thread::get_id() : std::thread::id());
    {
        const std::scoped_lock lock(mutex_);
        if (const auto found = graphs_.find(key); found != graphs_.end())
            return found->second.recording;
    }
    poll_graphs();
    Graph graph{stream.watch_graph(),
                std::make_shared<runtime::Recording>(device->side_stream(), home.executor.usage())};
    const std::scoped_lock lock(mutex_);
    return graphs_.try_emplace(key, std::move(graph)).first->second.recording;
}

void Engine::poll_graphs() {
    std::vector<std::shared_ptr<runtime::Recording>> all;
    {
        const std::scoped_lock lock(mutex_);
        for (auto graph = graphs_.begin(); graph != graphs_.end();) {
            all.push_back(graph->second.recording);
            graph = graph->second.life.expired() ? graphs_.erase(graph) : std::next(graph);
        }
    }
    for (const std::shared_ptr<runtime::Recording>& recording : all) {
        for (runtime::Fault& fault : recording->poll_faults())
            late_errors.add(std::move(fault), std::nullopt);
    }
}

void Engine::raise_interrupted(std::optional<std::uint64_t> stream) {
    // That is the late error of the calls that were stopped, which need not be told again.
    late_errors.raise_after_wait(stream);
    throw Interrupted{};
}

void Engine::finish(Queue& queue) {
    if (!finish_queues(std::array{&queue}, [&] { queue.executor.stream().synchronize(); }))
        raise_interrupted(queue.id);
    poll_graphs();
}

void Engine::finish_all() {
    const Queues others = [&] {
        const std::scoped_lock lock(mutex_);
        return others_;
    }();
    std::vector queues{&home};
    for (const std::shared_ptr<Queue>& queue : others) queues.push_back(queue.get());
    if (!finish_queues(queues, [&] { device->synchronize(); })) raise_interrupted(std::nullopt);
    poll_graphs();
}

}  // namespace gk::api
