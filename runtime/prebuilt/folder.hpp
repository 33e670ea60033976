// A folder that `gk build` made: calls with their plans and compiled kernels.
//
// It holds plans, and not only kernels by the hash of their source, so that it still serves a later
// gk that would have generated other code.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/check/check.hpp"
#include "compiler/check/module.hpp"
#include "runtime/executor/executable.hpp"
#include "runtime/session/value.hpp"

namespace gk::prebuilt {

inline constexpr int format_version = 1;

/// In the order of the definition's parameters, each with its name.
using Arguments = std::vector<std::pair<std::string, runtime::Value>>;

struct StoredCall {
    ir::SegmentedProgram program;
    bool returns_tuple = false;
    std::vector<check::Checked::Pin> pins;
    std::vector<std::vector<runtime::StoredPlan>> plans;  ///< by segment, the generic ones last
};

/// Tells calls apart by their scripts' text, the definition, the math mode and the arguments'
/// types.
std::string call_key(const check::Module& module, const std::string& definition,
                     const Arguments& arguments, ir::MathMode math);

/// Of the `copying_program` that takes results to strided outputs.
std::string copier_key(ir::DType type, int rank);

bool is_folder(const std::string& path);

/// The call as it was built for that GPU, or for an older one. Throws io::Error for a damaged
/// file or a later format.
std::optional<StoredCall> read(const std::string& folder, const std::string& key, int architecture);
void write(const std::string& folder, const std::string& key, int architecture,
           const StoredCall& call);

// encoding.cpp
std::string encode(const StoredCall& call);
StoredCall decode(std::string_view bytes);

}  // namespace gk::prebuilt
