// Runs numbered tasks on all the cores that the process may use.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace gk::device {

int usable_cores();

class Workers {
public:
    Workers() = default;
    ~Workers();
    Workers(const Workers&) = delete;
    Workers& operator=(const Workers&) = delete;

    /// Returns when all are done. The caller takes part, and threads start at the first need.
    void run(std::int64_t tasks, const std::function<void(std::int64_t)>& task);

private:
    void serve();
    void take_tasks();

    std::mutex one_job_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<std::thread> threads_;
    const std::function<void(std::int64_t)>* task_ = nullptr;
    std::int64_t tasks_ = 0;
    std::atomic<std::int64_t> next_ = 0;
    int busy_ = 0;
    bool stopping_ = false;
};

}  // namespace gk::device
