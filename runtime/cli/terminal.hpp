// What the program's parts share of the terminal.
#pragma once

#include <string>

#include "dsl/diagnostic.hpp"

namespace gk::cli {

/// Whether the file descriptor is a terminal, and NO_COLOR is not set.
bool has_colours(int file);
/// Of the terminal that standard output is, or SIZE_MAX if it is none.
std::size_t line_width();
void print_line(const std::string& line);
/// Writes to standard error.
void report(const dsl::Diagnostic& error);

}  // namespace gk::cli
