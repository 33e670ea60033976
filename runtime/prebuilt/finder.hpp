// Finds what a folder from `gk build` holds for a device. An empty path, or the CPU, finds nothing.
//
// What another version of gk built is used only where there is no NVRTC, for this version may have
// corrected it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/check/check.hpp"
#include "runtime/executor/executable.hpp"
#include "runtime/prebuilt/folder.hpp"

namespace gk::prebuilt {

struct Wanted {
    const std::string& folder;
    const check::Module& module;
    const std::string& definition;
    const Arguments& arguments;
    ir::MathMode math;
    device::Device& device;
    std::span<const ir::DType> outputs;  ///< as for `check::check_call`
};

struct FoundCall {
    runtime::Executable executable;
    /// As the program takes them. Release 0.1 took every number for an untyped one.
    Arguments arguments;
    check::Description result;
    std::vector<check::Checked::Pin> pins;
};

/// Makes a float of an integer that the parameter would make one of, so that 2 and 2.0 share a
/// call.
void suit(runtime::Value& argument, const dsl::Parameter& parameter);
/// Arguments that have names, in the order of the parameters and suited to them.
Arguments arranged(const dsl::Definition& definition, Arguments named);

std::optional<FoundCall> find_call(const Wanted& wanted);
/// For a call that could not be compiled. Throws the call's own script error if it has one, and
/// else device::Unavailable with the example that would add the call to the folder.
[[noreturn]] void report_lacking(const Wanted& wanted, const device::Unavailable& problem);

/// An executor's copier: the folder's, or else one that is compiled when it runs.
runtime::Executable make_copier(const std::string& folder, ir::DType type, int rank,
                                device::Device& device);

}  // namespace gk::prebuilt
