// The sizes of a program's results, as formulas of the sizes and integers that are left open.
//
// The planner works with real sizes. This is for a host that traces a call before it has them, and
// it also follows the branches and loops that run on the host.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler/ir/program.hpp"
#include "compiler/ir/tape.hpp"

namespace gk::passes {

struct OpenArgument {
    ir::InputFacts facts;  ///< only the sizes, and a host scalar's bits
    /// The symbol that stands in place of each size. The first is also that of a host i64.
    std::array<std::optional<std::uint32_t>, ir::max_rank> symbols;
};

struct SizeFormulas {
    /// Its `scalar` facts are the symbols, and its values are i64 or `bool`. The formulas hold
    /// where its guards do, and where the call succeeds.
    ir::Tape tape;
    /// Of each result. None where elements, or a branch that cannot be told, decide a size.
    std::vector<std::vector<std::optional<ir::ExprId>>> shapes;
};

/// Throws a script error for sizes that are sure not to broadcast, or to fail a requirement.
SizeFormulas size_formulas(const ir::SegmentedProgram& program,
                           std::span<const OpenArgument> arguments);

struct NodeSizes {
    ir::Scalar number;  ///< of a host scalar
    std::vector<std::int64_t> shape;
};

/// For each node of a program that has one segment. It checks no requirement.
std::vector<NodeSizes> node_sizes(const ir::SegmentedProgram& program,
                                  std::span<const ir::InputFacts> arguments);

}  // namespace gk::passes
