// Runs another program, without a shell.
#pragma once

#include <string>
#include <vector>

#include "support/stop_signal.hpp"

namespace gk::device {

/// Returns whether the command succeeded. All that it prints goes to the file `log`. Once `stop` is
/// raised, it ends the program and those that this has started, and throws `Interrupted`.
bool run_command(std::vector<std::string> command, const std::string& log,
                 const StopSignal& stop = {});

}  // namespace gk::device
