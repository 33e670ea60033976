#include "runtime/cli/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

#include "runtime/device/system.hpp"

namespace gk::cli {

bool has_colours(int file) { return isatty(file) != 0 && device::environment("NO_COLOR").empty(); }

void print_line(const std::string& line) { std::cout << line << '\n' << std::flush; }

void report(const dsl::Diagnostic& error) {
    std::cerr << dsl::render(error, has_colours(STDERR_FILENO)) << '\n';
}

}  // namespace gk::cli
