// Runs executables on one stream of a device. One thread at a time may use it.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "runtime/executor/recording.hpp"
#include "runtime/io/host_array.hpp"

namespace gk::runtime {

/// Thrown before any output is written.
struct WrongOutputShape {
    std::size_t output;
    std::vector<std::int64_t> expected;
};

struct TimedLaunch {
    const executable::Launch& launch;
    const ir::Sites& sites;
    std::uint64_t bytes;
    double seconds;
};

class Executor;

struct PrintRequest {
    const Executor& executor;  ///< which is in the middle of a run
    const ir::Print& print;
    const executable::Program& program;
    std::span<const Datum> slots;
    std::int64_t& lines;  ///< that this run has written so far
};

/// Gives the program `target[...] = source`, of two arrays of one shape with that real type and
/// rank. The target is expiring, whatever its strides.
using CopierMaker = std::function<Executable(ir::DType, int rank)>;

class Executor {
public:
    /// It must outlive every Datum and Executable that it has worked on. The limit is a `Usage`'s.
    Executor(std::shared_ptr<device::Device> device, CopierMaker copiers,
             std::uint64_t memory_limit = 0)
        : make_copier(std::move(copiers)),
          device_(std::move(device)),
          stream_(device_->stream()),
          usage_(std::make_shared<Usage>(memory_limit)) {}
    /// Works on another stream of `first`'s device, and shares its usage and its first three hooks.
    Executor(const Executor& first, device::Stream& stream)
        : should_stop(first.should_stop),
          make_copier(first.make_copier),
          on_print(first.on_print),
          device_(first.device_),
          stream_(stream),
          usage_(first.usage_) {}

    /// Queues the work. An argument's memory may be overwritten if nothing else shares it.
    std::vector<Datum> run(Executable& executable, std::vector<Datum> arguments);
    /// Leaves the results in `outputs`, which have their types and ranks, as if all arguments were
    /// read first. Once warm, it takes nothing from the heap unless the plan needs scratch.
    void run_into(Executable& executable, std::span<const Datum> arguments,
                  std::span<const Datum> outputs);
    /// A dense array with the same elements, in memory of its own.
    Datum copy(const Datum& array, ir::DType type, int rank);

    /// Throws the script error of a bad index or a failed assertion in the present call's work so
    /// far. Waits only if there can be one.
    void report_faults();
    /// Gives `on_late_fault` the faults of earlier calls, up to that count of `faults().opened()`.
    /// That work must be done.
    void collect_faults(std::uint64_t until);
    [[nodiscard]] const FaultLog& faults() const { return faults_; }
    /// The number of runs so far that could fault, those in graphs too.
    [[nodiscard]] std::uint64_t fallible_runs() const { return fallible_runs_; }
    /// In a forked child, drops the call of a thread that stayed in the parent.
    void abandon_call();
    /// The sizes that the results would have, until this executor's next call. Nothing if they
    /// depend on a branch or on elements.
    std::optional<std::span<const ir::InputFacts>> known_results(Executable& executable,
                                                                 std::span<const Datum> arguments);
    /// Follows the latest of the GPU's loops that may not end by themselves. Null if there is none.
    [[nodiscard]] std::shared_ptr<const device::Mark> end_of_loops() const { return end_of_loops_; }
    /// Ends those loops. Each run that has one then fails with `Interrupted`.
    void stop_loops() { faults_.stop_loops(); }

    void check_interrupt();
    /// `should_stop`, as a StopSignal takes it.
    [[nodiscard]] std::function<bool()> stop_question();
    /// Throws inside `should_stop`, where work is half done.
    void refuse_reentry() const;

    Datum allocate(std::span<const std::int64_t> shape, ir::DType type);
    Datum upload(const io::HostArray& array);
    /// Some of a dense array's elements, in row-major order.
    void download(const Datum& array, ir::DType type, std::int64_t first, std::int64_t count,
                  void* to);

    [[nodiscard]] device::Device& device() const { return *device_; }
    [[nodiscard]] device::Stream& stream() const { return stream_; }
    [[nodiscard]] Usage& usage() const { return *usage_; }

    /// While this is set, it is asked during long work and long waits, on the calling thread. Once
    /// it says so, they throw `Interrupted`.
    std::function<bool()> should_stop;
    CopierMaker make_copier;
    /// Writes the lines of a `print` within a kernel or a fn.
    std::function<void(PrintRequest)> on_print;
    /// Off, a GPU's loops go launch by launch, and wait for each condition. The results are the
    /// same.
    bool replays_loops = true;
    /// While this is set, each launch is waited for and reported.
    std::function<void(const TimedLaunch&)> on_launch;
    /// While this is set, plans and their kernels are loaded, and no kernel is launched.
    bool only_prepares = false;
    /// While this is set, the stream is being captured, and the work uses this in place of the
    /// stream's own state. No program may read back.
    Recording* recording = nullptr;
    /// The present call. Where it never changes, all work is one call's.
    Origin origin;
    /// It gets the faults of other calls than the present one.
    std::function<void(Fault)> on_late_fault;

private:
    // executor.cpp
    Datum allocate(std::size_t bytes);
    void run_segments(Executable& executable, std::span<const Datum> outputs);
    /// Fills `facts_`.
    void describe_inputs(const executable::Program& program, const executable::Segment& segment);
    /// The buffers are bound to the segment's inputs.
    void bind_inputs(const LoadedPlan& loaded, const executable::Segment& segment);
    void run_segment(Executable& executable, executable::SegmentId segment_id,
                     std::span<const Datum> outputs);
    void make_moves(const executable::Segment& segment);
    /// A condition that is read back is `answer`, if that is given.
    void take_results(Executable& executable, const LoadedPlan& loaded,
                      const executable::Segment& segment, std::optional<bool> answer = {});
    [[nodiscard]] std::optional<executable::SegmentId> successor(
        const executable::Segment& segment) const;
    void release_all();

    // loops.cpp
    class BatchedLoop;
    /// Goes on from the head of a loop for as long as its work suits batches. Returns the segment
    /// that is next.
    executable::SegmentId run_in_batches(Executable& executable, executable::SegmentId head);

    // plans.cpp
    /// Null if no loaded plan admits `facts_`.
    const std::shared_ptr<LoadedPlan>* loaded_plan_for(Executable& executable,
                                                       executable::SegmentId segment_id);
    const std::shared_ptr<LoadedPlan>& plan_for(Executable& executable,
                                                executable::SegmentId segment_id);
    std::shared_ptr<LoadedPlan> load_plan(const Executable& executable,
                                          executable::SegmentId segment_id);
    void upload_tables(LoadedPlan& loaded);

    // steps.cpp
    void run_steps(const LoadedPlan& loaded);
    void launch(const LoadedPlan& loaded, const executable::Launch& launch,
                const std::shared_ptr<const device::Kernel>& kernel);
    void transform(const LoadedPlan& loaded, const executable::Fourier& step);

    // faults.cpp
    /// So that a long loop does not go on for ever after a bad index.
    static constexpr std::int64_t passes_between_fault_reports = 4096;
    void open_fault_record(const std::shared_ptr<LoadedPlan>& loaded);
    void deliver(std::vector<Fault> faults) const;
    /// Before a wait for the stream, which could not be interrupted.
    void await_loops();

    // outputs.cpp
    void bind_outputs(const LoadedPlan& loaded, const executable::Segment& segment,
                      std::span<const Datum> outputs);
    void copy_into(const Datum& target, const Datum& source, ir::DType type, int rank);

    std::shared_ptr<device::Device> device_;
    device::Stream& stream_;
    std::shared_ptr<Usage> usage_;
    bool is_asking_to_stop_ = false;
    std::optional<StopSignal> stop_;  ///< of the program that is running
    std::shared_ptr<const device::Mark> end_of_loops_;
    FaultLog faults_{device_->side_stream()};
    std::byte* fault_record_ = nullptr;  ///< of the plan that is running
    std::uint64_t fallible_runs_ = 0;
    std::int64_t printed_lines_ = 0;
    // While a loop runs in batches.
    Batch* batch_ = nullptr;
    const Guesses* guesses_ = nullptr;
    std::map<std::pair<ir::DType, int>, Executable> copiers_;

    // Kept between calls, so that a warm one need not allocate them.
    std::vector<Datum> slots_;
    std::vector<Datum> buffers_;
    std::vector<Datum> moved_;
    std::vector<ir::InputFacts> facts_;
    std::vector<std::uint64_t> arguments_;
};

}  // namespace gk::runtime
