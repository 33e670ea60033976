// A context's device, with its state for each stream and each captured graph.
#pragma once

#include <map>
#include <thread>

#include "runtime/api/late_errors.hpp"
#include "runtime/device/guest.hpp"
#include "runtime/executor/executor.hpp"
#include "runtime/jit/jit.hpp"

namespace gk::api {

/// What keeps the host's arrays alive. They are never dropped under a lock, for that runs the
/// host's code.
using Owners = std::vector<std::shared_ptr<void>>;

/// The work of one stream. All that changes is under the mutex.
struct Queue {
    Queue(const std::shared_ptr<device::Device>& device, std::uint64_t memory_limit)
        : executor(device, jit::make_copier, memory_limit) {}
    Queue(const Queue& home, void* handle)
        : stream(home.executor.device().adopt(handle)), executor(home.executor, *stream) {}

    /// Marks the work so far as the last that needs `unmarked`, and gives back the owners whose
    /// work is done.
    [[nodiscard]] Owners mark();
    /// Moves out all owners, for a caller that is about to wait.
    void give_up_owners(Owners& to);

    device::LongMutex mutex{[this] { executor.abandon_call(); }};
    /// The stream's, under the engine's mutex. It is 0 for the device's own, and for one that has
    /// been seen only in captures.
    std::uint64_t id = 0;
    std::unique_ptr<device::Stream> stream;  ///< null for the device's own
    runtime::Executor executor;
    /// These two are kept, so that a warm launch need not allocate them.
    std::vector<runtime::Datum> arguments;
    std::vector<runtime::Datum> outputs;
    Owners unmarked;
    std::deque<std::pair<std::unique_ptr<device::Mark>, Owners>> held;
};

/// All of a context but its formulas, which refer to it. A handle of the host's is used only within
/// a call that passes it, since the host may destroy the stream at any other time.
class Engine {
public:
    Engine(std::shared_ptr<cache::ModuleCache> cache, std::shared_ptr<device::Device> device,
           std::uint64_t memory_limit);
    ~Engine();
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;

    /// Where work for a stream goes just now.
    struct Destination {
        std::shared_ptr<Queue> queue;
        std::uint64_t capture = 0;
    };
    Destination destination(void* stream);
    /// For a destination that is in a capture.
    std::shared_ptr<runtime::Recording> recording(const Destination& destination);

    /// These two wait, release the arrays that were held, and pass faults on to `late_errors`.
    void finish(Queue& queue);
    void finish_all();
    /// Passes on the faults of replays, and drops what is kept for graphs that are gone.
    void poll_graphs();

    [[nodiscard]] bool is_cpu() const {
        return device->limits().kind == plan::DeviceLimits::Kind::cpu;
    }

    std::shared_ptr<cache::ModuleCache> cache;
    std::shared_ptr<device::Device> device;
    ir::MathMode math = ir::MathMode::standard;
    std::string prebuilt;  ///< a folder from `gk build`
    LateErrors late_errors;
    const std::shared_ptr<Queue> shared_home;
    Queue& home = *shared_home;

private:
    using Queues = std::vector<std::shared_ptr<Queue>>;
    struct Graph {
        std::weak_ptr<void> life;
        std::shared_ptr<runtime::Recording> recording;
    };

    std::shared_ptr<Queue> enlist(std::shared_ptr<Queue> queue);
    [[noreturn]] void raise_interrupted(std::optional<std::uint64_t> stream);
    void retire_idle_queues(Queues& retired);

    std::mutex mutex_;
    Queues others_;
    /// By capture and stream, since one capture may spread over streams that run side by side.
    std::map<std::tuple<std::uint64_t, void*, std::thread::id>, Graph> graphs_;
};

}  // namespace gk::api
