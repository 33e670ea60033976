// Runs checked programs on one device. One thread at a time may use it.
#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "compiler/ir/program.hpp"
#include "compiler/plan/plan.hpp"
#include "runtime/device/device.hpp"
#include "runtime/io/host_array.hpp"

namespace gk::runtime {

class Allocation;

/// What a slot holds: an array on the device, or the bits of a scalar on the host.
struct Datum {
    ir::InputFacts facts;
    std::shared_ptr<Allocation> memory;  ///< null for a host scalar

    static Datum of(ir::Scalar value) { return {{.bits = value.bits}}; }
    [[nodiscard]] std::byte* data() const { return reinterpret_cast<std::byte*>(facts.address); }
};

/// The facts of a dense, row-major array.
ir::InputFacts dense_facts(std::span<const std::int64_t> shape);

struct LoadedPlan;

/// A program with the plans that have been made for it so far.
struct Executable {
    explicit Executable(const ir::Program& checked);

    std::shared_ptr<const ir::SegmentedProgram> program;
    std::vector<std::vector<std::shared_ptr<LoadedPlan>>>
        plans;  ///< by segment, the latest used first
};

struct Usage {
    std::uint64_t launches = 0;
    std::uint64_t live_bytes = 0;
    std::uint64_t peak_bytes = 0;
};

/// Thrown between launches once the flag that the executor watches is set.
struct Interrupted {};

class Executor {
public:
    /// It must outlive every Datum and Executable that it has worked on.
    explicit Executor(std::shared_ptr<device::Device> device,
                      const std::atomic<bool>* interrupt = nullptr)
        : device_(std::move(device)), stream_(device_->stream()), interrupt_(interrupt) {}

    /// Queues the work. An argument's memory may be overwritten if nothing else shares it.
    std::vector<Datum> run(Executable& executable, std::vector<Datum> arguments);
    /// Throws the script error of a bad index or a failed assertion in the work so far. Waits only
    /// if there can be one.
    void report_faults();
    void check_interrupt() const;

    Datum upload(const io::HostArray& array);
    /// Some of a dense array's elements, in row-major order.
    void download(const Datum& array, ir::DType type, std::int64_t first, std::int64_t count,
                  void* to);

    [[nodiscard]] device::Device& device() const { return *device_; }
    [[nodiscard]] const Usage& usage() const { return usage_; }

private:
    Datum allocate(std::size_t bytes);
    const std::shared_ptr<LoadedPlan>& plan_for(Executable& executable, ir::BlockId block);
    std::shared_ptr<LoadedPlan> load_plan(const Executable& executable, const ir::Segment& segment);
    void run_segment(Executable& executable, ir::BlockId block, std::vector<Datum>& slots);
    void run_steps(LoadedPlan& loaded, std::vector<Datum>& buffers);
    void launch(const LoadedPlan& loaded, const plan::Launch& launch, const device::Kernel& kernel,
                const std::vector<Datum>& buffers);

    std::shared_ptr<device::Device> device_;
    device::Stream& stream_;
    const std::atomic<bool>* interrupt_;
    Usage usage_;
    std::uint64_t next_fault_tag_ = 1;
    std::map<std::uint64_t, std::shared_ptr<LoadedPlan>> may_have_faulted_;  ///< by fault tag
    // Kept between calls, so that a warm one need not allocate them.
    std::vector<ir::InputFacts> facts_;
    std::vector<std::uint64_t> arguments_;
};

}  // namespace gk::runtime
