#include "support/stop_signal.hpp"

namespace gk {

bool StopSignal::poll() const noexcept {
    if (!ask_ || is_raised() || std::this_thread::get_id() != owner_) return is_raised();
    const auto now = std::chrono::steady_clock::now();
    if (now < next_ask_) return false;
    // The first poll only starts the clock, so that short work never asks.
    const bool is_first = next_ask_ == decltype(next_ask_){};
    next_ask_ = now + period;
    if (!is_first && ask_()) is_raised_.store(true, std::memory_order_relaxed);
    return is_raised();
}

}  // namespace gk
