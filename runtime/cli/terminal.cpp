#include "runtime/cli/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdint>
#include <iostream>

#include "runtime/device/system.hpp"

namespace gk::cli {

bool has_colours(int file) { return isatty(file) != 0 && device::environment("NO_COLOR").empty(); }

std::size_t line_width() {
    winsize size{};
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : SIZE_MAX;
}

void print_line(const std::string& line) { std::cout << line << '\n' << std::flush; }

void report(const dsl::Diagnostic& error) {
    std::cerr << dsl::render(error, has_colours(STDERR_FILENO)) << '\n';
}

}  // namespace gk::cli
