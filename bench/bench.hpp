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
/// What the compiler spends on each workload before it can ask the cache. It needs no GPU.
void run_planning(const Settings& settings);
/// Reductions, scans and elementwise work over awkward shapes and layouts.
void run_sweep(const Settings& settings);
/// How compiling grows with a kernel's length, and loading with a table's.
void run_scaling(const Settings& settings);

/// One small call through the public API, beside a raw cuLaunchKernel.
void run_overhead(const Settings& settings);

runtime::Value evaluate(runtime::Session& session, const std::string& expression);
/// Of the elements of an array, or of all in a tuple.
double bytes_of(const runtime::Value& value);
double milliseconds_of(const std::function<void()>& work);

}  // namespace gk::bench
