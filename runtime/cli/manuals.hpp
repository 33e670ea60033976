// Texts that are made from the command line's own grammar and the library's help lines.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace gk::cli {

/// `kind` is "man", "library", "bash" or "zsh".
std::string manual(const std::string& kind, const CLI::App& app);

}  // namespace gk::cli
