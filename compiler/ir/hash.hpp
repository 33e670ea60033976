// Hashing for the tables that merge equal nodes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gk::ir {

class Hash {
public:
    template <typename... Parts>
    explicit Hash(const Parts&... parts) {
        (add(parts), ...);
    }

    [[nodiscard]] std::size_t value() const { return state_; }
    /// For an IdTable.
    [[nodiscard]] std::uint32_t key() const { return static_cast<std::uint32_t>(state_); }

private:
    template <typename Part>
    void add(const Part& part) {
        if constexpr (requires { part.begin(); }) {
            for (const auto& item : part) add(item);
        } else {
            state_ = (state_ ^ static_cast<std::uint64_t>(part)) * 0x9E3779B97F4A7C15;
            state_ ^= state_ >> 29;
        }
    }

    std::uint64_t state_ = 1;
};

}  // namespace gk::ir
