// What `gk build` does.
#pragma once

#include "runtime/prebuilt/folder.hpp"

namespace gk::prebuilt {

struct Request {
    std::string folder;
    std::vector<plan::DeviceLimits> targets;
    /// Example arguments by name. The n-th example of a call takes the n-th of each name, or its
    /// last.
    Arguments examples;
    ir::MathMode math = ir::MathMode::standard;
    std::shared_ptr<cache::ModuleCache> cache;
};

/// Builds each definition of the scripts whose parameters all have a type, from an annotation or an
/// example. Returns a line for each definition that says what became of it.
std::vector<std::string> build(const std::vector<dsl::SourcePtr>& scripts, const Request& request);

}  // namespace gk::prebuilt
