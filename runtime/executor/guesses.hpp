// Lets a loop run ahead of a condition that the device has yet to compute.
//
// The host guesses that the condition stays as it was, and the device writes the true one into a
// log. A *stretch* of such work starts from a copy of the slots, whose memory is not overwritten
// while the stretch is open. If a guess proves wrong, the loop goes back there, and this time knows
// the answers. So it ends with the very results that waiting would have given.
#pragma once

#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/executable/program.hpp"
#include "runtime/executor/batch.hpp"

namespace gk::runtime {

/// What a condition that is read from the device has lately been.
struct Habit {
    bool answer = true;
    /// How often in a row it has had that answer, now and before it last had the other.
    std::int64_t streak = 0;
    std::int64_t last_streak = 0;

    void note(bool latest) {
        if (latest == answer) {
            ++streak;
        } else if (streak > 0) {
            last_streak = std::exchange(streak, 0);
        } else {
            *this = {latest, 1};
        }
    }
};

class Guesses {
public:
    /// Where the loop is to start again.
    struct Setback {
        executable::SegmentId segment = 0;
        std::vector<Datum> slots;
        std::vector<Habit> habits;
        std::deque<bool> answers;  ///< to the next conditions. None if the work reported a fault
    };

    Guesses(Batch& batch, device::Stream& stream, device::Stream& side)
        : batch_(batch), stream_(stream), side_(side) {}

    [[nodiscard]] bool is_open() const { return !stretches_.empty() && !stretches_.back().end; }
    [[nodiscard]] bool are_pending() const { return !stretches_.empty(); }
    [[nodiscard]] bool is_full() const;

    void open(Setback start);
    /// The address at which the device is to write the true answer.
    std::byte* guess(bool answer);
    /// For all the open stretch's work, which must report no fault until it is known to be wanted.
    [[nodiscard]] std::byte* fault_record();
    /// Ends the open stretch, if there is one, and submits the batch.
    void close();

    /// Waits for the earliest stretches and checks them, until so many are left.
    std::optional<Setback> settle(std::size_t left, const StopSignal& stop);
    /// How many of the references to that memory are the copies of slots.
    [[nodiscard]] std::int64_t copies_of(const Allocation* memory) const;

private:
    struct Stretch {
        Setback start;
        std::shared_ptr<Allocation> log;  ///< a fault record, and then a byte for each guess
        std::unique_ptr<device::Mark> end;
        bool may_fault = false;  ///< otherwise its fault record is not even cleared
    };

    Batch& batch_;
    device::Stream& stream_;
    device::Stream& side_;
    std::deque<Stretch> stretches_;
};

}  // namespace gk::runtime
