// The rows of workloads.tsv, which README.md describes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "bench/bench.hpp"

namespace gk::bench {

struct Workload {
    std::string name;
    std::string file;
    std::string kernel;
    std::string type;
    std::map<std::string, std::int64_t> sizes;
    std::vector<std::string> arguments;
    std::string work;

    /// The text with numbers in place of the sizes' names.
    [[nodiscard]] std::string spelled_out(const std::string& text) const;
    /// Its arguments have no elements.
    [[nodiscard]] DescribedCall described() const;
    /// For each argument, a call that makes it.
    [[nodiscard]] std::vector<DescribedCall> fillings() const;
    [[nodiscard]] Arguments made(runtime::Session& session) const;
};

/// Those that are calls of a kernel, and that the settings want, at a GPU's sizes or the CPU's.
std::vector<Workload> read_workloads(const Settings& settings, bool on_gpu);

}  // namespace gk::bench
