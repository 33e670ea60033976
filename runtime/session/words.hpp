// Values as the words of a command line give them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "runtime/session/value.hpp"

namespace gk::runtime {

/// The two sides of "name=value". Throws std::invalid_argument for other text.
std::pair<std::string, std::string> split_assignment(const std::string& text);

/// A number or `bool` as a command line gives it.
std::optional<ir::Scalar> parse_scalar(const std::string& text);

/// An untyped complex number, such as 1.5-2j.
std::optional<Value> parse_complex(const std::string& text);

/// The text that `gk build` takes as an example of this argument of a host's.
std::string as_example(const Value& value);

// These throw std::invalid_argument for other text.

/// Numbers or `bool`s in brackets, as in "[1, 2.5]".
Value parse_list(const std::string& text);
/// What only a host can pass, written for `gk build` and `gk emit`: a nested list, or a number or
/// list with a type, as in "f32(0.5)". Nothing for text that does not start as these do.
std::optional<Value> parse_example(const std::string& text);
/// A tuple such as "(a, b)" or a record such as "(w=a, b=c)", whose items `parse_item` reads.
/// Nothing for text without the brackets, or without a ',' or '=' directly within them.
std::optional<Value> parse_tuple(const std::string& text,
                                 const std::function<Value(const std::string&)>& parse_item);
/// The array without elements that "f32[4096,512]" describes.
Value described_array(const std::string& text);

}  // namespace gk::runtime
