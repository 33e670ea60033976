// Replays a plan's tape call after call. Most of a tape depends on sizes and strides alone, and is
// worked out again only when one of those has changed.
#pragma once

#include <span>
#include <vector>

#include "compiler/ir/tape.hpp"

namespace gk::runtime {

class WarmTape {
public:
    explicit WarmTape(const ir::Tape& tape);

    /// As `Tape::replay` of that same tape. Nothing else may write to `values` between two calls.
    bool replay(const ir::Tape& tape, std::span<const ir::InputFacts> inputs,
                std::span<std::uint64_t> values);

private:
    struct Part {
        std::vector<ir::ExprId> exprs, guards;

        bool replay(const ir::Tape& tape, std::span<const ir::InputFacts> inputs,
                    std::span<std::uint64_t> values) const;
    };

    std::vector<ir::ExprId> shapes_;  ///< the sizes and strides that are read
    Part of_shapes_, rest_;
    bool knows_shapes_ = false;
    bool admits_shapes_ = false;
};

}  // namespace gk::runtime
