// The parts of gk's own benchmark. Each prints a table with tabs between its columns.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/session/session.hpp"

namespace gk::bench {

using Arguments = std::vector<std::pair<std::string, runtime::Value>>;

struct Settings {
    std::string device = "auto";
    /// Only the rows whose name holds one of these are run, if there are any.
    std::vector<std::string> filters;

    [[nodiscard]] bool wants(const std::string& name) const;
};

/// The workloads of workloads.tsv: time a call, share of the copy rate, and time to compile.
void run_workloads(const Settings& settings);
/// Each of them at sizes, types and layouts beside its own.
void run_neighbours(const Settings& settings);
/// What the compiler spends on each workload before it can ask the cache. It needs no GPU.
void run_planning(const Settings& settings);
/// Reductions, scans and elementwise work over awkward shapes and layouts.
void run_sweep(const Settings& settings);
/// How compiling grows with a kernel's length, and loading with a table's.
void run_scaling(const Settings& settings);

/// Writes the plan and the code of each workload and each point of the sweep into the folder, for
/// several devices, and of their neighbours for an H100. It needs no GPU and compiles nothing.
void record(const Settings& settings, const std::string& folder);

/// One small call through the public API, beside a raw cuLaunchKernel.
void run_overhead(const Settings& settings);

/// A call with arrays that have no elements, which can be planned but not run.
struct DescribedCall {
    std::string name;
    dsl::SourcePtr source;
    std::string kernel;
    Arguments arguments;
};

// These give the calls that the settings want, at a GPU's sizes or the CPU's.
std::vector<DescribedCall> described_workloads(const Settings& settings, bool on_gpu);
std::vector<DescribedCall> described_neighbours(const Settings& settings, bool on_gpu);
std::vector<DescribedCall> described_sweep(const Settings& settings, bool on_gpu);

/// Compiling takes far longer than running, so all cores first fill the device's cache.
void compile_side_by_side(device::Device& device, const std::vector<DescribedCall>& calls);

runtime::Value evaluate(runtime::Session& session, const std::string& expression);
/// Of the elements of an array, or of all in a tuple.
double bytes_of(const runtime::Value& value);
double milliseconds_of(const std::function<void()>& work);

}  // namespace gk::bench
