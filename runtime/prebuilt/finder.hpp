// Finds what a folder from `gk build` holds for a device. An empty path, or the CPU, finds nothing.
#pragma once

#include "runtime/prebuilt/folder.hpp"

namespace gk::prebuilt {

struct FoundCall {
    runtime::Executable executable;
    bool returns_tuple = false;
    std::vector<check::Checked::Pin> pins;
};

/// Makes a float of an integer that the parameter would make one of, so that 2 and 2.0 share a
/// call.
void suit(runtime::Value& argument, const dsl::Parameter& parameter);
/// Arguments that have names, in the order of the parameters and suited to them.
Arguments arranged(const dsl::Definition& definition, Arguments named);

std::optional<FoundCall> find_call(const std::string& folder, const check::Module& module,
                                   const std::string& definition, const Arguments& arguments,
                                   ir::MathMode math, const plan::DeviceLimits& limits);
std::optional<runtime::Executable> find_copier(const std::string& folder, ir::DType type, int rank,
                                               const plan::DeviceLimits& limits);

}  // namespace gk::prebuilt
