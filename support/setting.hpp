#pragma once

#include <utility>

namespace gk {

/// Sets a variable for the rest of a C++ scope.
template <typename T>
class Setting {
public:
    Setting(T& variable, T value)
        : variable_(variable), old_(std::exchange(variable, std::move(value))) {}
    ~Setting() { variable_ = std::move(old_); }
    Setting(const Setting&) = delete;
    Setting& operator=(const Setting&) = delete;

private:
    T& variable_;
    T old_;
};

}  // namespace gk
