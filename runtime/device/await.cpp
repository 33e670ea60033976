#include "runtime/device/await.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "runtime/device/guest.hpp"

namespace gk::device {

bool await(const Mark& mark, const StopSignal& stop) {
    using Clock = std::chrono::steady_clock;
    // A sleep lasts 0.1 ms longer than it should, so a short wait spins, as the driver's does.
    // Later ones sleep a small share of the time so far, which is the most that they add to it.
    constexpr std::chrono::milliseconds spin{10};
    constexpr int share = 100;
    for (const Clock::time_point start = Clock::now(); !mark.is_reached();) {
        if (stop.poll()) return false;
        const Clock::duration waited = Clock::now() - start;
        const ForkPoint waiting;
        if (waited < spin) {
            std::this_thread::yield();
        } else {
            std::this_thread::sleep_for(
                std::min<Clock::duration>(waited / share, StopSignal::period));
        }
    }
    return true;
}

}  // namespace gk::device
