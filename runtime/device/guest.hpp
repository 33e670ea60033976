// What gk owes the process that it is a guest in. A `fork` waits until no other thread is changing
// gk's state, so the child finds that whole and its locks free. And gk computes in the default
// floating-point environment, whatever the host's is.
#pragma once

#include <atomic>
#include <cfenv>
#include <cstdint>
#include <functional>

namespace gk::device {

/// Spans a call from the host into gk. Within another it does nothing.
class Visit {
public:
    Visit() noexcept;
    ~Visit();
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

    /// Throws in a child whose fork gave up waiting for another thread.
    static void require_whole_state();

private:
    friend class HostTurn;
    void take_environment() noexcept;
    void restore_environment() const noexcept;

    femode_t host_mode_{};
    std::fexcept_t host_flags_{};
};

/// Spans something long that changes no state of gk's, such as a kernel or a wait, and lets a fork
/// go ahead meanwhile. The only locks that the thread may hold are of the type `LongMutex`.
class ForkPoint {
public:
    ForkPoint() noexcept;
    ~ForkPoint();
    ForkPoint(const ForkPoint&) = delete;
    ForkPoint& operator=(const ForkPoint&) = delete;

private:
    friend class HostTurn;
    Visit* paused_;
};

/// Spans a call from gk into the host's code. It is a fork point, in the host's own environment.
class HostTurn {
public:
    HostTurn() noexcept;
    ~HostTurn();
    HostTurn(const HostTurn&) = delete;
    HostTurn& operator=(const HostTurn&) = delete;

private:
    ForkPoint point_;
};

/// A recursive mutex that may be held over a fork point. Waiting for it is one too. A child takes
/// it from a holder that stayed behind in the parent, and then runs `repair`.
class LongMutex {
public:
    LongMutex() = default;
    explicit LongMutex(std::function<void()> repair) : repair_(std::move(repair)) {}

    void lock();
    void unlock() noexcept;

private:
    std::atomic<std::uint32_t> holder_ = 0;
    int depth_ = 0;
    std::function<void()> repair_;
};

}  // namespace gk::device
