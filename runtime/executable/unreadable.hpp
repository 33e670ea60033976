#pragma once

#include <stdexcept>

namespace gk::executable {

/// The bytes are no stored call. The message says what is wrong, as in "it ends early".
class Unreadable : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

}  // namespace gk::executable
