// Help while typing: what could come next, and which argument this is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/names/sight.hpp"

namespace gk::tools {

struct OpenCall {
    Symbol function;
    /// The position of the parameter that the argument under the cursor is for, if there is one.
    std::optional<std::size_t> parameter;
};

/// The innermost call of a known function whose brackets the cursor is in, closed or not.
std::optional<OpenCall> call_at(const Sight& sight, std::uint32_t offset);

struct Completion {
    enum class Kind : std::uint8_t { label, field, variable, function, type, keyword };

    Kind kind = Kind::variable;
    std::string text;
    std::string detail;
    std::string help;
};

/// All that could be written at the cursor, whatever has been typed of it. The nearest come first.
std::vector<Completion> completions_at(const Sight& sight, std::uint32_t offset);

}  // namespace gk::tools
