#include "runtime/executor/guesses.hpp"

#include <algorithm>
#include <array>

#include "runtime/executable/plan.hpp"

namespace gk::runtime {
namespace {

/// As the device leaves it.
struct Log {
    static constexpr std::size_t most_guesses = 104;

    executable::FaultRecord fault;
    std::array<std::uint8_t, most_guesses> answers{};
};

}  // namespace

bool Guesses::is_full() const {
    return is_open() && stretches_.back().start.answers.size() == Log::most_guesses;
}

void Guesses::open(Setback start) {
    batch_.next_turn();
    stretches_.push_back({std::move(start), batch_.allocate(sizeof(Log))});
}

std::byte* Guesses::fault_record() {
    Stretch& stretch = stretches_.back();
    // A fill between two launches keeps the second from starting early.
    if (!std::exchange(stretch.may_fault, true))
        batch_.clear(stretch.log->data(), sizeof(executable::FaultRecord));
    return stretch.log->data();
}

std::byte* Guesses::guess(bool answer) {
    std::deque<bool>& answers = stretches_.back().start.answers;
    answers.push_back(answer);
    return stretches_.back().log->data() + offsetof(Log, answers) + answers.size() - 1;
}

void Guesses::close() {
    batch_.submit();
    if (is_open()) stretches_.back().end = stream_.mark();
}

std::optional<Guesses::Setback> Guesses::settle(std::size_t left, const StopSignal& stop) {
    for (; stretches_.size() > left; stretches_.pop_front()) {
        Stretch& stretch = stretches_.front();
        // The work is short, so a pause between looks would only delay the next.
        while (!stretch.end->is_reached()) stop.throw_if_stopped();
        Log log;
        side_.download(&log, stretch.log->data(), sizeof log);
        std::deque<bool>& answers = stretch.start.answers;
        const auto wrong =
            std::ranges::mismatch(answers, log.answers, {}, {}, [](std::uint8_t byte) {
                return byte != 0;
            }).in1;
        if (wrong == answers.end() && (!stretch.may_fault || log.fault.tag == 0)) continue;
        if (wrong == answers.end()) {
            answers.clear();
        } else {
            *wrong = !*wrong;
            answers.erase(wrong + 1, answers.end());
        }
        Setback setback = std::move(stretch.start);
        stretches_.clear();
        return setback;
    }
    return std::nullopt;
}

std::int64_t Guesses::copies_of(const Allocation* memory) const {
    std::int64_t count = 0;
    for (const Stretch& stretch : stretches_)
        count += std::ranges::count_if(
            stretch.start.slots, [&](const Datum& slot) { return slot.memory.get() == memory; });
    return count;
}

}  // namespace gk::runtime
