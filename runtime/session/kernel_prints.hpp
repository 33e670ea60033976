// The lines that a `print` within a kernel or a fn writes.
#pragma once

#include <functional>
#include <string>

#include "runtime/executor/executor.hpp"

namespace gk::runtime {

/// For `Executor::on_print`. `write` gets each line, without its newline.
std::function<void(PrintRequest)> kernel_printer(std::function<void(const std::string&)> write);

}  // namespace gk::runtime
