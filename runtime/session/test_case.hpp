// Scripts as tests. One passes if it runs to its end, unless its comments ask for more:
//
//   # expect-error: LINE word ...   it fails at that line, with each word in the message
//   # expect-output: text           it prints exactly these lines
#pragma once

#include "runtime/session/session.hpp"

namespace gk::runtime {

/// The file itself, or the `.gk` files under the folder whose names don't start with `_`, sorted.
std::vector<std::string> find_test_cases(const std::string& path);

/// Runs it in an empty working directory, and says what is wrong, if anything is. That directory is
/// the whole process's meanwhile.
std::optional<std::string> run_test_case(const std::string& path,
                                         std::shared_ptr<device::Device> device,
                                         SessionOptions options = {}, const RunOptions& run = {});

}  // namespace gk::runtime
