// Running and planning source text, for tests.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "compiler/driver/dry_run.hpp"
#include "dsl/diagnostic.hpp"
#include "runtime/session/session.hpp"

namespace gk::test {

using Arguments = std::vector<std::pair<std::string, runtime::Value>>;

/// Runs the script, and returns what it prints.
std::string printed_by(const std::string& source, std::shared_ptr<device::Device> device);

/// The error that `work` ends in. The test fails if there is none.
dsl::Diagnostic error_of(const std::function<void()>& work);
/// The first error that `gk check` finds in the script.
dsl::Diagnostic checking_error(const std::string& source);

/// An argument by position that is only described.
Arguments::value_type described(ir::DType type, const std::vector<std::int64_t>& shape);
Arguments::value_type number(std::int64_t value);

/// The launches of a call that has no branches, on an H100 or with those limits.
std::vector<plan::Launch> launches_of(const std::string& source, const std::string& name,
                                      const Arguments& arguments,
                                      const plan::DeviceLimits& limits = {});

std::string repeated(std::string_view text, int times);

inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

}  // namespace gk::test
