// Bytes that stand for all that `compile_segment` reads, beside its inputs. Where they are the
// same, and a plan's guards admit the inputs, it would make that very plan and its sources again.
#pragma once

#include <optional>
#include <string>

#include "compiler/ir/program.hpp"
#include "compiler/plan/device_limits.hpp"

namespace gk::driver {

/// With the compiler's version. Where in its file a site stands is no part of it.
std::string fingerprint(const ir::SegmentedProgram& program);
/// Nothing if they ask for code that tells where its sites stand.
std::optional<std::string> fingerprint(const plan::DeviceLimits& limits);

}  // namespace gk::driver
