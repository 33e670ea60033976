// Runs a stored call.
#pragma once

#include <memory>

#include "runtime/executable/stored_call.hpp"
#include "runtime/executor/executable.hpp"

namespace gk::prebuilt {

/// It takes the first stored plan that admits a segment's inputs. Where there is none, or the
/// driver refuses its kernels, it turns to `compiler`. That may be null, and must be unless it cuts
/// the program into the very same segments.
runtime::Executable make_executable(executable::StoredCall call,
                                    std::shared_ptr<const runtime::PlanSource> compiler);

}  // namespace gk::prebuilt
