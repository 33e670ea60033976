// How devices and their toolchains fail.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace gk::device {

class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A device or its toolchain is missing or too old. The message says what to install.
class Unavailable : public Error {
public:
    using Error::Error;
};

/// The message names the size. The device stays usable.
class OutOfMemory : public Error {
public:
    explicit OutOfMemory(std::size_t bytes);
    OutOfMemory(std::size_t bytes, const std::string& message) : Error(message), bytes_(bytes) {}
    [[nodiscard]] std::size_t bytes() const { return bytes_; }

private:
    std::size_t bytes_;
};

}  // namespace gk::device
