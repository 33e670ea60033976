// Values as the words of a command line give them.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "runtime/session/value.hpp"

namespace gk::runtime {

/// The two sides of "name=value". Throws std::invalid_argument for other text.
std::pair<std::string, std::string> split_assignment(const std::string& text);

/// A number or `bool` as a command line gives it.
std::optional<ir::Scalar> parse_scalar(const std::string& text);

// These two throw std::invalid_argument for other text.

/// Numbers or `bool`s in brackets, as in "[1, 2.5]".
Value parse_list(const std::string& text);
/// The array without elements that "f32[4096,512]" describes.
Value described_array(const std::string& text);

}  // namespace gk::runtime
