// How long work learns that the host wants it to end.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <thread>

namespace gk {

/// Thrown by work that ended early for that reason.
struct Interrupted {};

/// One piece of work's view of the host's `should_stop`, for all the threads that share the work.
/// The host is asked only on the thread that made this, so that one must poll while it waits for
/// the others.
class StopSignal {
public:
    /// The host is asked at most this often, since asking Python takes its lock.
    static constexpr std::chrono::milliseconds period{20};

    /// One that is never raised.
    StopSignal() = default;
    /// `ask` must not throw, since generated code polls too. It may be empty.
    explicit StopSignal(std::function<bool()> ask) : ask_(std::move(ask)) {}

    /// Once true, it stays so. It costs about as much as reading the clock.
    [[nodiscard]] bool poll() const noexcept;
    /// Whether a poll has been true.
    [[nodiscard]] bool is_raised() const noexcept {
        return is_raised_.load(std::memory_order_relaxed);
    }

    void throw_if_stopped() const {
        if (poll()) throw Interrupted{};
    }

    /// Waits until the future is ready, or else returns false once the signal is raised.
    template <typename Future>
    bool wait_for(const Future& future) const {
        while (future.wait_for(period) != std::future_status::ready) {
            if (poll()) return false;
        }
        return true;
    }

private:
    std::function<bool()> ask_;
    std::thread::id owner_ = std::this_thread::get_id();
    mutable std::chrono::steady_clock::time_point next_ask_;
    mutable std::atomic<bool> is_raised_ = false;
};

}  // namespace gk
