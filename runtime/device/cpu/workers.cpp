#include "runtime/device/cpu/workers.hpp"

#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <tuple>
#include <vector>

namespace gk::device {

int usable_cores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

class Workers::Crew {
public:
    Crew() {
        for (int core = usable_cores(); core > 1; --core)
            threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
    }

    void run(std::int64_t tasks, const std::function<void(std::int64_t)>& task,
             const StopSignal& signal) {
        std::unique_lock lock(mutex_);
        task_ = &task;
        signal_ = &signal;
        tasks_ = tasks;
        next_ = 0;
        lock.unlock();
        changed_.notify_all();
        take_tasks();
        lock.lock();
        while (!changed_.wait_for(lock, StopSignal::period, [&] { return busy_ == 0; })) {
            lock.unlock();
            std::ignore = signal.poll();
            lock.lock();
        }
    }

    const pid_t process = getpid();

private:
    void take_tasks() {
        for (std::int64_t task = next_++; task < tasks_; task = next_++) {
            if (!signal_->poll()) (*task_)(task);
        }
    }

    void serve(const std::stop_token& stop) {
        // A new thread has the environment of the one that made it.
        std::fesetenv(FE_DFL_ENV);
        std::unique_lock lock(mutex_);
        while (changed_.wait(lock, stop, [&] { return next_ < tasks_; })) {
            ++busy_;
            lock.unlock();
            take_tasks();
            lock.lock();
            if (--busy_ == 0) changed_.notify_all();
        }
    }

    std::mutex mutex_;
    std::condition_variable_any changed_;
    const std::function<void(std::int64_t)>* task_ = nullptr;
    const StopSignal* signal_ = nullptr;
    std::int64_t tasks_ = 0;
    std::atomic<std::int64_t> next_ = 0;
    int busy_ = 0;
    std::vector<std::jthread> threads_;
};

Workers::Workers() = default;
Workers::~Workers() { abandon_parents_crew(); }

/// Its threads don't exist in a forked child, so they can be neither used nor joined.
void Workers::abandon_parents_crew() {
    if (crew_ && crew_->process != getpid()) std::ignore = crew_.release();
}

void Workers::run(std::int64_t tasks, const std::function<void(std::int64_t)>& task,
                  const StopSignal& stop) {
    if (tasks == 1) {
        const ForkPoint running;
        task(0);
        return;
    }
    const std::scoped_lock job(one_job_);
    abandon_parents_crew();
    if (!crew_) crew_ = std::make_unique<Crew>();
    const ForkPoint running;
    crew_->run(tasks, task, stop);
}

}  // namespace gk::device
