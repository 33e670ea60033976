#include "runtime/device/cpu/workers.hpp"

#include <sched.h>

namespace gk::device {

int usable_cores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

Workers::~Workers() {
    {
        const std::scoped_lock lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
}

void Workers::take_tasks() {
    for (std::int64_t task = next_++; task < tasks_; task = next_++) (*task_)(task);
}

void Workers::serve() {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [&] { return stopping_ || next_ < tasks_; });
        if (stopping_) return;
        ++busy_;
        lock.unlock();
        take_tasks();
        lock.lock();
        if (--busy_ == 0) changed_.notify_all();
    }
}

void Workers::run(std::int64_t tasks, const std::function<void(std::int64_t)>& task) {
    if (tasks == 1) {
        task(0);
        return;
    }
    const std::scoped_lock job(one_job_);
    std::unique_lock lock(mutex_);
    if (threads_.empty()) {
        for (int core = usable_cores(); core > 1; --core)
            threads_.emplace_back([this] { serve(); });
    }
    task_ = &task;
    tasks_ = tasks;
    next_ = 0;
    lock.unlock();
    changed_.notify_all();
    take_tasks();
    lock.lock();
    changed_.wait(lock, [&] { return busy_ == 0; });
}

}  // namespace gk::device
