// Bad indices and failed assertions, which kernels leave in the device's memory. Each run of a plan
// has a record of its own, so none hides another, and each is known by its call.
#pragma once

#include <exception>

#include "runtime/executor/executable.hpp"

namespace gk::runtime {

/// The call that some work belongs to.
struct Origin {
    std::uint64_t call = 0;
    std::weak_ptr<const void> thread;  ///< expires when that thread wants no more of its errors
    bool writes_host_memory = false;   ///< which any array may be another view of
};

struct Fault {
    Origin origin;
    std::exception_ptr error;  ///< a script error
};

/// One thread at a time may use it. Faults are given in the order of their runs.
class FaultLog {
public:
    /// What a launch passes as its fault tag.
    static constexpr std::uint64_t first_tag = 1;

    explicit FaultLog(device::Stream& side) : side_(side) {}

    /// The address of a clear executable::FaultRecord for one more run of that plan.
    std::byte* open(const std::shared_ptr<LoadedPlan>& plan, const Origin& origin);
    /// The number of records so far.
    [[nodiscard]] std::uint64_t opened() const { return opened_; }
    [[nodiscard]] bool has_unread() const { return read_ < opened_; }
    /// Whether the latest record is unread, and that call's.
    [[nodiscard]] bool ends_with(std::uint64_t call) const;

    /// Reads the records below that number, whose work must be done or on `stream`.
    std::vector<Fault> take(device::Stream& stream, std::uint64_t until);
    /// Before `open`. Now and then it reads those records that `stream` has passed, so that few are
    /// kept for a host that never asks. It does not wait for the stream.
    std::vector<Fault> take_finished(device::Stream& stream);
    /// Whether it would do so now.
    [[nodiscard]] bool is_due() const;
    /// For work that may run again at any time: reads all records, and keeps them open.
    std::vector<Fault> poll();
    /// Tells the loops of all unread runs to end, wherever those stand in their streams.
    void stop_loops();
    /// Drops the unread records, whatever they hold.
    void forget();

private:
    struct Run {
        std::shared_ptr<LoadedPlan> plan;
        Origin origin;
    };
    /// The records of many runs, in one allocation.
    struct Sheet {
        device::Memory records;
        std::vector<Run> runs;
        std::size_t read = 0;
        std::unique_ptr<device::Mark> end;  ///< after its last run
    };

    void read(device::Stream& stream, const Sheet& sheet, std::size_t first, std::size_t count,
              std::vector<Fault>& faults);

    device::Stream& side_;
    std::vector<Sheet> sheets_;  ///< those with unread records, the oldest first
    std::vector<Sheet> blank_;
    std::vector<executable::FaultRecord> copies_;
    std::uint64_t opened_ = 0;
    std::uint64_t read_ = 0;
};

}  // namespace gk::runtime
