// A line on standard error that says where a script is, once one statement has taken a second.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "dsl/source.hpp"

namespace gk::cli {

class Progress {
public:
    /// `detail` is called from another thread.
    explicit Progress(std::function<std::string()> detail);
    ~Progress();
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;

    void start(const dsl::Span& statement);
    /// Prints to standard output, with this line out of the way.
    void print(const std::string& line);

private:
    void watch(const std::stop_token& stop);
    void erase();

    std::function<std::string()> detail_;
    std::mutex mutex_;
    dsl::Span statement_;
    std::chrono::steady_clock::time_point started_;
    bool is_shown_ = false;
    std::jthread watcher_;
};

}  // namespace gk::cli
