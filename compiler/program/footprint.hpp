// What a statement touches, in one form for all kinds. The verifier and the listing work from this,
// so a new kind of statement needs only its footprint and its spelling.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/program/routine.hpp"

namespace gk::program {

struct Footprint {
    enum class Use : std::uint8_t {
        named,  ///< its elements are not touched, or only by this statement's own protocol
        read,
        written,
        merged,     ///< atomically
        copied_to,  ///< written, and asynchronously if it is in shared memory
    };

    std::string_view name;
    Expressions operands;
    std::vector<std::pair<ArrayId, Use>> arrays;
    Expressions defined;  ///< for the rest of its block, or for its body if it has one
    std::optional<ArrayId> defined_array;
    std::optional<Expression> assigned;  ///< one of the operands
    std::vector<std::pair<std::string_view, std::int64_t>> numbers;
    const Block* body = nullptr;
    std::optional<Machine> only_on;
    /// Every thread of the block must come to it.
    bool is_collective = false;
    /// What it defines is the same in all the threads of a block.
    bool defines_alike = false;
};

Footprint footprint(const Statement& statement);

/// "break", "continue" or "return".
std::string_view keyword_of(Jump jump);
/// Of a MultiplyTiles by that unit, such as "multiply_by_warps".
std::string_view name_of(MatrixUnit unit);
std::string_view name_of(SortStep::Kind kind);
/// "sum", "minimum" or "maximum".
std::string_view combiner_of(const Scatter& scatter);

}  // namespace gk::program
