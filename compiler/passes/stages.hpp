// A call on arrays that are cut into chunks, as stages that each run once for every chunk.
//
// A stage ends where a value needs more than a chunk's neighbours: at a reduction over an axis that
// is cut, or at a few elements from one of its ends. Later stages take that value as an input.
// Every stage is then shown by `reach_of` to give the chunks of its whole value.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler/ir/program.hpp"
#include "compiler/ir/tape.hpp"

namespace gk::passes {

struct ChunkedArgument {
    ir::InputFacts facts;  ///< only the whole sizes, and a host scalar's bits
    /// The longest chunk along each axis, or 0 where it is in one piece.
    std::array<std::int64_t, ir::max_rank> chunk{};
};

/// Axes that the program lines up with each other, of which one at least is in several chunks.
using CutId = std::size_t;
using AxisCuts = std::vector<std::optional<CutId>>;

struct StageInput {
    enum class Kind : std::uint8_t {
        argument,   ///< the program's of that index
        stage,      ///< a part of the value of the stage of that index
        positions,  ///< 0, 1, 2 and so on
    };
    struct Pick {
        int axis;
        std::int64_t start, step, count;
    };

    Kind kind = Kind::argument;
    std::size_t index = 0;
    std::size_t part = 0;
    std::optional<Pick> pick;  ///< these elements of it alone
    ir::DType dtype = ir::DType::i64;
    std::vector<std::int64_t> shape;
    AxisCuts cuts;
};

/// How a stage runs along one cut. A run sees a *window*: the elements from s to s + n of the cut,
/// and of an input that is longer than the cut by some elements, that many more.
struct StageCut {
    CutId id = 0;
    std::size_t argument = 0;  ///< whose chunks along `argument_axis` to follow
    int argument_axis = 0;
    std::int64_t length = 0;

    bool is_used = false;     ///< otherwise every window gives the same
    std::optional<int> axis;  ///< of the stage's value, unless it is reduced
    // These are as in `Reach`. Of a stage that reduces, they tell of what it reduces.
    std::int64_t growth = 0, front = 0, back = 0;
    bool wraps = false;
    std::int64_t least = 1;  ///< the shortest window, unless it is the whole cut
};

struct Stage {
    std::vector<StageInput> inputs;
    std::vector<StageCut> cuts;
    /// It takes the inputs. One that reduces then takes three integers for each cut: where the
    /// elements that it is to reduce start, their count, and where they start in the whole. Where
    /// the call has branches or loops, there is none, and the call's own `result` serves.
    std::optional<ir::Program> work;
    /// Of a stage that reduces. It takes each of the work's results from several runs, stacked
    /// along a new first axis, and gives what one run on all their elements would have.
    std::optional<ir::Program> combine;
    std::vector<ir::DType> types;       ///< of the parts of its value
    std::vector<std::int64_t> shape;    ///< of each part
    std::optional<std::size_t> result;  ///< the call's that it gives
};

/// Each comes after those that it needs. Throws a script error at an operation that cannot be
/// split. The program's requirements must hold for the whole arrays, for no stage checks them.
std::vector<Stage> stages_of(const ir::SegmentedProgram& program,
                             std::span<const ChunkedArgument> arguments);

}  // namespace gk::passes
