#include "runtime/device/guest.hpp"

#include <pthread.h>

#include <chrono>
#include <thread>
#include <utility>

#include "runtime/device/error.hpp"

namespace gk::device {
namespace {

using Clock = std::chrono::steady_clock;

/// Longer than any ordinary compile, which is the longest work between two fork points.
constexpr std::chrono::seconds longest_delay{20};
/// Forks are rare, so both sides poll, and a visit pays for two counts and no more.
constexpr std::chrono::microseconds poll_interval{100};

/// A fork concerns the whole process, so there is one of these. It needs no destructor.
struct Process {
    std::atomic<int> visitors = 0;  ///< that are not at a fork point
    std::atomic<int> forks = 0;     ///< under way
    std::atomic<std::uint32_t> next_thread = 1;
    /// The threads below this number stayed in the parent, but for the one that forked.
    std::uint32_t first_own_thread = 0;
    std::uint32_t forking_thread = 0;
    bool is_torn = false;
};
constinit Process process;

struct Thread {
    Visit* visit = nullptr;  ///< null at a fork point
    std::uint32_t number = 0;
    bool gave_up = false;
};
constinit thread_local Thread thread;

std::uint32_t thread_number() {
    if (thread.number == 0) thread.number = process.next_thread++;
    return thread.number;
}

void enter(Visit* visit) {
    for (++process.visitors; process.forks > 0; ++process.visitors) {
        --process.visitors;
        while (process.forks > 0) std::this_thread::sleep_for(poll_interval);
    }
    thread.visit = visit;
}

Visit* leave() {
    if (thread.visit != nullptr) --process.visitors;
    return std::exchange(thread.visit, nullptr);
}

int own_visits() { return thread.visit != nullptr ? 1 : 0; }

void before_fork() {
    ++process.forks;
    const Clock::time_point deadline = Clock::now() + longest_delay;
    thread.gave_up = false;
    while (!thread.gave_up && process.visitors > own_visits()) {
        std::this_thread::sleep_for(poll_interval);
        thread.gave_up = Clock::now() > deadline;
    }
}

void in_parent() { --process.forks; }

void in_child() {
    process.visitors = own_visits();
    process.forks = 0;
    process.forking_thread = thread_number();
    process.first_own_thread = process.next_thread;
    process.is_torn = process.is_torn || thread.gave_up;
}

const bool watches_forks = pthread_atfork(before_fork, in_parent, in_child) == 0;

bool stayed_in_parent(std::uint32_t number) {
    return number != 0 && number < process.first_own_thread && number != process.forking_thread;
}

}  // namespace

Visit::Visit() noexcept {
    if (thread.visit != nullptr) return;
    enter(this);
    take_environment();
}

Visit::~Visit() {
    if (thread.visit != this) return;
    restore_environment();
    leave();
}

void Visit::require_whole_state() {
    if (process.is_torn)
        throw Unavailable(
            "this process was forked in the middle of another thread's long compile or wait, so gk "
            "is not usable in it; spawn the process instead");
}

void Visit::take_environment() noexcept {
    fegetmode(&host_mode_);
    std::fegetexceptflag(&host_flags_, FE_ALL_EXCEPT);
    fesetmode(FE_DFL_MODE);
}

void Visit::restore_environment() const noexcept {
    // Setting the flags is slow, and they seldom change.
    std::fexcept_t flags{};
    std::fegetexceptflag(&flags, FE_ALL_EXCEPT);
    if (flags != host_flags_) std::fesetexceptflag(&host_flags_, FE_ALL_EXCEPT);
    fesetmode(&host_mode_);
}

ForkPoint::ForkPoint() noexcept : paused_(leave()) {}

ForkPoint::~ForkPoint() {
    if (paused_ != nullptr) enter(paused_);
}

HostTurn::HostTurn() noexcept {
    if (point_.paused_ != nullptr) point_.paused_->restore_environment();
}

HostTurn::~HostTurn() {
    if (point_.paused_ != nullptr) point_.paused_->take_environment();
}

void LongMutex::lock() {
    const std::uint32_t own = thread_number();
    if (holder_.load(std::memory_order_relaxed) == own) {
        ++depth_;
        return;
    }
    std::uint32_t holder = 0;
    while (!holder_.compare_exchange_strong(holder, own)) {
        if (stayed_in_parent(holder)) continue;
        const ForkPoint waiting;
        holder_.wait(std::exchange(holder, 0));
    }
    depth_ = 1;
    if (holder != 0 && repair_) repair_();
}

void LongMutex::unlock() noexcept {
    if (--depth_ > 0) return;
    holder_ = 0;
    holder_.notify_one();
}

}  // namespace gk::device
