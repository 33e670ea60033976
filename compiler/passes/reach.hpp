// Whether a program that runs on each chunk of its arrays gives the chunks of its whole result, and
// how far past a chunk's ends it would have to see.
//
// One axis is looked at at a time. What holds for each of several axes holds for all of them
// together. The answer is sound: it may refuse a program that is right, and passes none that is
// wrong.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/ir/program.hpp"
#include "compiler/ir/tape.hpp"

namespace gk::passes {

/// Some arguments, cut at the same places along one axis each.
struct Split {
    struct Argument {
        ir::InputFacts facts;  ///< only the sizes that are not cut, and a host scalar's bits
        std::optional<int> axis;
        std::int64_t growth = 0;  ///< the length of that axis, less the chunk's
    };

    std::vector<Argument> arguments;   ///< one for each of the program's
    std::int64_t least = 0;            ///< the length of the shortest chunk
    std::optional<std::int64_t> most;  ///< that of the whole axis
    bool may_reduce = false;           ///< a result that is reduced over the axis is no error
    /// The elements at the ends of the whole result must be right too, as `Reach::depth` says.
    bool has_ends = false;
};

/// Along `axis`, element i of the result for a chunk that starts at s is element s + i of the whole
/// result, except for the `front` first and the `back` last.
struct Reach {
    std::optional<int> axis;  ///< none if every chunk gives the same result, or if it is reduced
    bool is_reduced = false;
    std::int64_t growth = 0;  ///< the length of that axis, less the chunk's
    std::int64_t front = 0;
    std::int64_t back = 0;
    /// With `Split::has_ends`: the `front` first and the `back` last elements of the whole result
    /// need no more than this many from their own end, and if it `wraps`, from the other end too.
    std::int64_t depth = 0;
    bool wraps = false;
    /// None for the cut axis, and where elements decide a size.
    std::vector<std::optional<std::int64_t>> shape;
};

/// Throws a script error at the operation that stands in the way.
Reach reach_of(const ir::SegmentedProgram& program, const Split& split, std::size_t result);

}  // namespace gk::passes
