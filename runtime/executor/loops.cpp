// Runs a GPU's loop of small launches in batches, and ahead of its conditions.
#include <algorithm>

#include "runtime/executor/executor.hpp"
#include "support/setting.hpp"

namespace gk::runtime {
namespace {

using executable::Buffer;
using executable::SegmentId;

/// A launch that moves more takes longer than the host does to queue it: 20 microseconds on an
/// H100. Measured: 10,000 steps of a gradient that moves 42 MB take 0.49 s in batches, and 0.64
/// not.
constexpr std::uint64_t most_bytes_a_launch = 64 << 20;
/// A batch ends at the start of a pass, once it has so many commands. Measured: a solver of four
/// launches a pass takes 3,959, 3,668 and 3,734 microseconds with 24, 48 and 96.
constexpr std::size_t commands_a_batch = 48;
/// The GPU idles between two graphs, so a loop that guesses nothing doubles that number after each
/// so many batches, up to this multiple. Derived: its longest batches are then within
/// `most_commands`.
constexpr int batches_a_doubling = 16;
constexpr std::size_t longest_multiple = 4;
/// A batch has a multiple of so many passes, after which two or three buffers that take turns are
/// back in their places. Long passes do not wait for that.
constexpr int passes_a_round = 6;
constexpr std::size_t most_commands = 256;
/// A condition is guessed if it has been the same so often, which is about how many passes a wrong
/// guess wastes.
constexpr std::int64_t least_streak = 12;

bool suits_batches(const LoadedPlan& loaded) {
    std::uint64_t launches = 0;
    std::uint64_t bytes = 0;
    for (const executable::Step& step : loaded.plan.steps) {
        const auto* launch = std::get_if<executable::Launch>(&step);
        if (std::holds_alternative<executable::Fourier>(step) ||
            (launch != nullptr && launch->indirect))
            return false;
        launches += launch != nullptr ? 1 : 0;
        bytes += launch != nullptr ? loaded.bytes_moved(*launch) : 0;
    }
    return bytes <= launches * most_bytes_a_launch && !loaded.plan.has_stoppable_loop();
}

bool is_written(const executable::Plan& plan, executable::BufferId id) {
    const auto writes_it = [&](const executable::Argument& argument) {
        return argument.kind == executable::Argument::Kind::buffer && argument.id == id &&
               argument.written;
    };
    return std::ranges::any_of(plan.steps, [&](const executable::Step& step) {
        const auto* launch = std::get_if<executable::Launch>(&step);
        return launch != nullptr && std::ranges::any_of(launch->arguments, writes_it);
    });
}

}  // namespace

class Executor::BatchedLoop {
public:
    BatchedLoop(Executor& executor, Executable& executable, SegmentId head)
        : e_(executor),
          executable_(executable),
          program_(*executable.program),
          id_(head),
          batch_(e_.stream_, *e_.usage_, executable.replays, e_.slots_),
          guesses_(batch_, e_.stream_, e_.device_->side_stream()),
          batching_(e_.batch_, &batch_),
          guessing_(e_.guesses_, &guesses_) {}

    SegmentId run() && {
        while (step()) {
        }
        return id_;
    }

private:
    /// What a segment reads back.
    struct Reading {
        int count = 0;
        /// The result, if it is a lone condition that can be written straight into a log.
        std::optional<std::size_t> condition;
    };

    /// Runs a segment, or checks guesses. False if the next segment does not suit a batch.
    bool step() {
        const executable::Segment& segment = program_.segments[id_];
        e_.describe_inputs(program_, segment);
        const std::shared_ptr<LoadedPlan>* const found = e_.loaded_plan_for(executable_, id_);
        if (found == nullptr || !segment.next || !segment.prints.empty() ||
            !suits_batches(**found)) {
            guesses_.close();
            return goes_back(0);
        }
        const LoadedPlan& loaded = **found;
        const Reading reading = reading_of(loaded.plan, segment);
        const bool is_known = reading.count > 0 && !answers_.empty();
        const bool will_guess =
            !is_known && reading.condition && is_predictable(segment.outputs[*reading.condition]);
        // Whatever the host reads, it may act on.
        const bool must_wait = reading.count > 0 && !will_guess;
        if (guesses_.are_pending() &&
            (must_wait || guesses_.is_full() || would_copy_much(loaded, segment))) {
            guesses_.close();
            goes_back(0);
            return true;
        }
        if ((will_guess || guesses_.are_pending()) && !guesses_.is_open()) {
            // A fault from before the stretch is not to be hidden by what the guesses lead to.
            if (!guesses_.are_pending()) report_faults();
            guesses_.open({id_, e_.slots_, executable_.habits});
        }
        spare_copied_slots(loaded, segment);
        open_fault_record(*found);
        e_.bind_inputs(loaded, segment);
        std::optional<bool> answer;
        if (is_known) {
            answer = answers_.front();
            answers_.pop_front();
        } else if (will_guess) {
            answer = executable_.habits[segment.outputs[*reading.condition]].answer;
            e_.buffers_[*loaded.plan.results[*reading.condition].buffer].facts.address =
                reinterpret_cast<std::uint64_t>(guesses_.guess(*answer));
        }
        e_.run_steps(loaded);
        e_.take_results(executable_, loaded, segment, answer);
        const SegmentId done = std::exchange(id_, e_.successor(segment).value());
        if (id_ <= done) end_pass();
        return true;
    }

    [[nodiscard]] Reading reading_of(const executable::Plan& plan,
                                     const executable::Segment& segment) const {
        Reading reading;
        for (std::size_t i = 0; i < plan.results.size(); ++i) {
            const std::optional<executable::BufferId> buffer = plan.results[i].buffer;
            const executable::Slot& form = program_.slots[segment.outputs[i]];
            if (!buffer || !form.host) continue;
            const bool is_own =
                plan.buffers[*buffer].kind == Buffer::Kind::allocated &&
                std::ranges::count(plan.results, buffer, &executable::Result::buffer) == 1;
            reading.condition = ++reading.count == 1 && is_own && form.dtype == ir::DType::boolean
                                    ? std::optional(i)
                                    : std::nullopt;
        }
        return reading;
    }

    [[nodiscard]] bool is_predictable(executable::SlotId slot) const {
        const Habit& habit = executable_.habits[slot];
        return may_guess_ && std::max(habit.streak, habit.last_streak) >= least_streak;
    }

    /// Calls `visit` with each slot that the plan overwrites and a stretch may go back to.
    template <typename Visit>
    void each_endangered(const LoadedPlan& loaded, const executable::Segment& segment,
                         Visit visit) {
        const std::vector<Buffer>& buffers = loaded.plan.buffers;
        for (executable::BufferId id = 0; guesses_.are_pending() && id < buffers.size(); ++id) {
            if (buffers[id].kind != Buffer::Kind::input || !e_.facts_[buffers[id].input].expiring)
                continue;
            Datum& slot = e_.slots_[segment.inputs[buffers[id].input].slot];
            if (slot.memory && (!guesses_.is_open() || slot.memory.use_count() > 1) &&
                is_written(loaded.plan, id))
                visit(slot, loaded.bytes_of(id));
        }
    }

    bool would_copy_much(const LoadedPlan& loaded, const executable::Segment& segment) {
        std::uint64_t bytes = 0;
        each_endangered(loaded, segment,
                        [&](const Datum& /*slot*/, std::uint64_t own) { bytes += own; });
        if (bytes > most_bytes_a_launch) may_guess_ = false;
        return bytes > most_bytes_a_launch;
    }

    void spare_copied_slots(const LoadedPlan& loaded, const executable::Segment& segment) {
        each_endangered(loaded, segment, [&](Datum& slot, std::uint64_t bytes) {
            const Datum copy = e_.allocate(bytes);
            batch_.submit();
            e_.stream_.copy(copy.data(), slot.data(), bytes);
            slot.memory = copy.memory;
            slot.facts.address = copy.facts.address;
        });
    }

    void open_fault_record(const std::shared_ptr<LoadedPlan>& loaded) {
        if (loaded->plan.fault_sites.empty()) return;
        if (guesses_.is_open()) {
            e_.fault_record_ = guesses_.fault_record();
        } else {
            e_.open_fault_record(loaded);
        }
    }

    void report_faults() {
        if (!e_.faults_.ends_with(e_.origin.call)) return;
        batch_.submit();
        e_.report_faults();
    }

    void end_pass() {
        e_.check_interrupt();
        if (++passes_ % passes_between_fault_reports == 0 && !guesses_.are_pending())
            report_faults();
        const bool ends_round = ++passes_in_batch_ % passes_a_round == 0;
        if (batch_.size() < (ends_round ? least_commands_ : most_commands)) return;
        passes_in_batch_ = 0;
        if (guesses_.are_pending()) {
            least_commands_ = commands_a_batch;
        } else if (++batches_ % batches_a_doubling == 0) {
            least_commands_ = std::min(2 * least_commands_, longest_multiple * commands_a_batch);
        }
        guesses_.close();
        // The device has the latest stretch to work on while the host checks the one before.
        goes_back(1);
    }

    /// Checks all but so many stretches. Returns whether one was wrong, and the loop is back at its
    /// start.
    bool goes_back(std::size_t left) {
        std::optional<Guesses::Setback> setback = guesses_.settle(left, *e_.stop_);
        if (!setback) return false;
        id_ = setback->segment;
        e_.slots_ = std::move(setback->slots);
        executable_.habits = std::move(setback->habits);
        answers_ = std::move(setback->answers);
        passes_in_batch_ = 0;
        if (answers_.empty()) may_guess_ = false;
        return true;
    }

    Executor& e_;
    Executable& executable_;
    const executable::Program& program_;
    SegmentId id_;
    Batch batch_;
    Guesses guesses_;
    Setting<Batch*> batching_;
    Setting<const Guesses*> guessing_;
    std::deque<bool> answers_;  ///< to the next conditions, as a setback found them
    bool may_guess_ = true;
    std::int64_t passes_ = 0;
    int passes_in_batch_ = 0;
    std::int64_t batches_ = 0;
    std::size_t least_commands_ = commands_a_batch;
};

SegmentId Executor::run_in_batches(Executable& executable, SegmentId head) {
    // A batch holds memory a little longer, which a limit would notice.
    const bool may_batch =
        replays_loops && device_->limits().kind == plan::DeviceLimits::Kind::cuda &&
        recording == nullptr && !on_launch && !only_prepares && usage_->memory_limit == 0;
    return may_batch ? BatchedLoop(*this, executable, head).run() : head;
}

}  // namespace gk::runtime
