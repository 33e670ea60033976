#include "runtime/cli/progress.hpp"

#include <fmt/format.h>

#include <iostream>
#include <utility>

#include "runtime/cli/terminal.hpp"

namespace gk::cli {

using namespace std::chrono_literals;

Progress::Progress(std::function<std::string()> detail)
    : detail_(std::move(detail)), watcher_([this](const std::stop_token& stop) { watch(stop); }) {}

Progress::~Progress() {
    watcher_ = {};
    erase();
}

void Progress::erase() {
    if (std::exchange(is_shown_, false)) std::cerr << "\r\x1B[K";
}

void Progress::start(const dsl::Span& statement) {
    const std::scoped_lock lock(mutex_);
    erase();
    statement_ = statement;
    started_ = std::chrono::steady_clock::now();
}

void Progress::print(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    erase();
    print_line(line);
}

void Progress::watch(const std::stop_token& stop) {
    std::condition_variable_any tick;
    std::unique_lock lock(mutex_);
    while (!tick.wait_for(lock, stop, 250ms, [&] { return stop.stop_requested(); })) {
        const auto elapsed = std::chrono::steady_clock::now() - started_;
        if (!statement_ || elapsed < 1s) continue;
        std::cerr << fmt::format("\r\x1B[Kline {}: {} s, {}", statement_.line(), elapsed / 1s,
                                 detail_());
        is_shown_ = true;
    }
}

}  // namespace gk::cli
