// The top level runs a loop statement by statement, so it cannot widen a type once a pass is under
// way. This finds beforehand which untyped integers must become 64 bits, as they do in a kernel.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "compiler/check/check.hpp"

namespace gk::check {

struct LoopCounts {
    /// What each variable that the loop makes a typed integer must be at the start of each pass.
    /// For a tuple that holds such integers, it is a tuple whose other items are `none`.
    std::map<std::string, Description> widened;
    /// The same holds again while these variables have these descriptions, or stay absent.
    std::map<std::string, std::optional<Description>, std::less<>> consulted;
};

/// Runs nothing, and leaves the errors of the body for when it runs.
LoopCounts find_loop_counts(const Request& request, const dsl::Stmt& loop);

/// Whether a variable is not yet what one of `LoopCounts::widened` says.
bool needs_widening(const Description& variable, const Description& wider);

}  // namespace gk::check
