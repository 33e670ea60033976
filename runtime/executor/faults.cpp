// The ways in which work ends early: a fault that a kernel reports, and the host's request to stop.
#include <stdexcept>

#include "runtime/device/await.hpp"
#include "runtime/executor/executor.hpp"
#include "support/setting.hpp"

namespace gk::runtime {

void Executor::open_fault_record(const std::shared_ptr<LoadedPlan>& loaded) {
    ++fallible_runs_;
    if (recording != nullptr) {
        fault_record_ = recording->open_fault_record(loaded, origin);
        return;
    }
    if (batch_ != nullptr && faults_.is_due()) batch_->submit();
    deliver(faults_.take_finished(stream_));
    fault_record_ = faults_.open(loaded, origin);
}

void Executor::deliver(std::vector<Fault> faults) const {
    std::exception_ptr own;
    for (Fault& fault : faults) {
        if (fault.origin.call != origin.call) {
            on_late_fault(std::move(fault));
        } else if (!own) {
            own = fault.error;
        }
    }
    if (own) std::rethrow_exception(own);
}

void Executor::report_faults() {
    if (!faults_.ends_with(origin.call)) return;
    await_loops();
    deliver(faults_.take(stream_, faults_.opened()));
}

void Executor::collect_faults(std::uint64_t until) {
    for (Fault& fault : faults_.take(device_->side_stream(), until))
        on_late_fault(std::move(fault));
}

std::function<bool()> Executor::stop_question() {
    if (!should_stop) return {};
    return [this] {
        const Setting asking(is_asking_to_stop_, true);
        return should_stop();
    };
}

void Executor::check_interrupt() {
    if (should_stop && stop_question()()) throw Interrupted{};
}

void Executor::await_loops() {
    if (!end_of_loops_) return;
    const bool have_ended = device::await(*end_of_loops_, StopSignal(stop_question()));
    end_of_loops_.reset();
    if (have_ended) return;
    stop_loops();
    deliver(faults_.take(stream_, faults_.opened()));
    throw Interrupted{};
}

void Executor::refuse_reentry() const {
    if (is_asking_to_stop_)
        throw std::invalid_argument(
            "a signal handler or should_stop cannot start work in the middle of a call");
}

}  // namespace gk::runtime
