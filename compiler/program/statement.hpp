// The statements of a routine. Nothing is implied: each wait for other threads, and each buffer in
// shared memory, is written here.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "compiler/ir/node.hpp"
#include "compiler/program/expression.hpp"
#include "compiler/program/matrix.hpp"

namespace gk::program {

struct Statement;
using Block = std::vector<Statement>;

// Names and memory.

struct Let {
    Expression local{}, value{};
};

struct Assign {
    Expression variable{}, value{};
};

/// Makes an array of the thread's own, whose elements are not set.
struct Declare {
    ArrayId array{};
};

/// Lets `array` name the bytes of another from that offset on.
struct View {
    ArrayId array{}, bytes{};
    Expression offset{};
};

/// Lets `array` name a room in shared memory that stands for `source` from its element `first` on.
/// It takes the source's own offsets, and lies as the source does modulo 16 bytes.
struct Window {
    ArrayId array{}, room{}, source{};
    Expression first{};
};

/// Writes one element, or an aligned run. A run of `f32` may go into an array of halves, and is
/// then rounded in pairs.
struct Store {
    ArrayId array{};
    Expression offset{};
    Expressions values;
    bool is_last_use = false;  ///< as of a Load
};

/// Merges the value into an element by a sum, a minimum or a maximum. On a GPU that is atomic.
struct Scatter {
    ArrayId array{};
    Expression offset{}, value{};
    ir::Combiner combiner = ir::Combiner::sum;

    /// Shared buffers that stand in for some of the array's elements. Element i has the place
    /// i % count if it was the first to ask for it, and `owners` then has i there, in place of -1.
    struct Cache {
        ArrayId owners{}, values{};
    };
    std::optional<Cache> cache;
};

struct ReportFault {
    std::uint32_t site = 0;
};

// Control flow.

struct If {
    Expression condition{};
    Block body;
};

/// Counts from `first` to just short of `end`.
struct For {
    struct Advice {
        int unroll = 0;  ///< 0 leaves it to the C++ compiler
        /// The passes do not depend on each other, and are to run as the lanes of CPU vectors.
        bool in_vectors = false;
    };

    Expression counter{}, first{}, end{};
    int step = 1;
    Advice advice;
    Block body;
};

struct While {
    Expression condition{};
    Block body;
};

enum class Jump : std::uint8_t { leave_loop, next_pass, leave_routine };

/// The body sees the names around it.
struct DefineMerger {
    Expression merger{}, earlier{}, later{};
    Block body;
    Expression result{};
};

// What a GPU's block does together. Every thread of it must come to each of these.

/// Waits for the block's other threads, and shows each what the others wrote before it.
struct Barrier {};

/// Copies `count` elements, at most `capacity`, from offset `first` of one array to the same offset
/// of another. One of them is a Window on the other. A copy into it is asynchronous: the elements
/// are there after an AwaitCopies and then a Barrier.
struct Copy {
    ArrayId to{}, from{};
    Expression first{}, count{};
    int capacity = 0;
};

struct AwaitCopies {};

/// Asks the L2 cache for share number `tile` of an array of that many elements.
struct PrefetchShare {
    ArrayId array{};
    Expression tile{}, share{}, elements{};
};

/// The threads of a block that share a row. They lie `stride` apart.
struct Team {
    int size = 1;
    int stride = 1;
};

/// One of the blocks that share a group of rows through the device's memory.
struct Share {
    ArrayId scratch{};
    Expression group{}, part{}, parts{};
};

// The collectives. Each has its own `shared` buffers, which collectives.cpp allocates, and waits
// for other threads as it needs to. States combine in a fixed order.

/// Leaves the combined state of the team in each member's variable.
struct ReduceTeam {
    Team team;
    Expression state{}, merger{};
    std::vector<ArrayId> shared;
};

/// Opens a mailbox for each ReduceCluster. It comes before any other work of the block.
struct JoinCluster {
    ArrayId mailboxes{};
};

/// Combines the states of a cluster's blocks, in each of which a team holds the same one.
struct ReduceCluster {
    Expression state{}, merger{};
    ArrayId mailboxes{};
    int mailbox = 0;  ///< they are used in order, from 0
    int rows = 1;     ///< of a block. Neighbouring threads take neighbouring ones
    std::vector<ArrayId> shared;
};

/// Defines `is_last`, which is true in the last of the blocks to finish. Its variables then hold
/// the whole states of the rows.
struct ReduceParts {
    Expression is_last{};
    Team team;
    Expression state{}, identity{}, merger{};
    Share share;
    ArrayId counters{};
    std::vector<ArrayId> shared;
};

/// Replaces each of a thread's `pieces` by all that precedes it within its stretch of the team's
/// tile. Defines all that precedes that stretch, and the tile's total.
struct ScanTeam {
    Expression before{}, total{};
    Team team;
    ArrayId pieces{};
    Expression identity{}, merger{};
    bool counts_flags =
        false;  ///< each piece is 0 or 1, the merger adds, and a stretch is a warp's
    std::vector<ArrayId> shared;
};

/// Publishes a tile's total, and defines all that precedes the tile in its row. It looks at
/// `window` spans of `span` tiles at a time. The scratch starts as zeros.
struct LookBack {
    Expression before{};
    Team team;
    Expression total{}, identity{}, merger{};
    Share share;
    int span = 1;
    int window = 1;
    std::vector<ArrayId> shared;
};

/// Defines the number of blocks that started before this one.
struct TakeTicket {
    Expression ticket{}, blocks{};
    ArrayId counters{};
    std::vector<ArrayId> shared;
};

// Products of tiles. Tiles take turns in their rooms, so they are Views, and the strategy answers
// for the waits between their uses. The simulator checks those.

/// Starts to copy some bytes into shared memory, or as many zeros if they are not wanted.
struct CopyRun {
    ArrayId to{}, from{};
    int bytes = 0;  ///< 4, 8 or 16
    Expression to_offset{}, from_offset{}, is_wanted{};
    bool is_kept_near = false;  ///< in the L1 cache, for other blocks. Fewer than 16 always are.
};

/// Makes a batch of the CopyRuns since the last one.
struct CloseBatch {};

/// Waits until at most `pending` of the thread's latest batches are still under way. After a
/// Barrier, that unit can then read the others, and all that the thread has stored.
struct AwaitBatches {
    int pending = 0;
    MatrixUnit reader = MatrixUnit::thread;
};

/// Adds `terms` products, from term `first` on, to each of the thread's sums. A group only starts
/// to do so.
struct MultiplyTiles {
    MatrixUnit unit = MatrixUnit::thread;
    ArrayId sums{}, left{}, right{};
    /// Without it, `left` is the thread's own array, laid out as sums are, and all of it is used.
    std::optional<TileLayout> left_layout;
    TileLayout right_layout;
    int slabs = 1;
    Expression first{};
    int terms = 0;
    bool starts = false;  ///< for a group alone: what the sums held is left out
};

/// Waits until at most `pending` of a group's latest MultiplyTiles are still under way.
struct AwaitProducts {
    ArrayId sums{};
    int pending = 0;
};

/// One step of a sort or a selection, which is all the work of its block. Each machine has each
/// step, as a function in headers/ that says what the lists hold.
struct SortStep {
    enum class Kind : std::uint8_t {
        sort_rows,
        count_digits,
        move_by_digit,
        keep_best,
        sift_best,  ///< a GPU's alone
        count_candidates,
        narrow_candidates,
    };

    Kind kind = Kind::sort_rows;
    ir::DType element = ir::DType::u32;
    bool is_descending = false;
    /// The step gets each key by running `reader` for a `row` and a `place` in it.
    Expression row{}, place{};
    Block reader;
    Expression key{};
    std::vector<std::pair<std::string_view, std::int64_t>> numbers;  ///< constants of the code
    Expressions operands;
    std::vector<std::optional<ArrayId>> arrays;  ///< those in shared memory too
};

// For the CPU alone.

/// Asks the cache for the line that lies that many bytes after an element.
struct PrefetchLine {
    ArrayId array{};
    Expression offset{};
    int bytes_ahead = 0;
};

/// Adds 1 to a counter, and defines its new value. A task sees all that was written by those that
/// counted before it.
struct Arrive {
    Expression arrivals{};
    ArrayId counters{};
    Expression offset{};
};

/// Adds a step of a product to a block's `f64` totals, or with `is_first` sets them to it. It may
/// overwrite the parts of the packed factors that lie beyond `rows` and `columns`.
struct MultiplyPacked {
    ArrayId totals{}, left{}, right{};
    PackedLayout layout;
    Expression rows{}, columns{}, terms{}, is_first{};
};

struct Statement {
    std::variant<Let, Assign, Declare, View, Window, Store, Scatter, ReportFault, If, For, While,
                 Jump, DefineMerger, Barrier, Copy, AwaitCopies, PrefetchShare, ReduceTeam,
                 JoinCluster, ReduceCluster, ReduceParts, ScanTeam, LookBack, TakeTicket, CopyRun,
                 CloseBatch, AwaitBatches, MultiplyTiles, AwaitProducts, PrefetchLine, Arrive,
                 MultiplyPacked, SortStep>
        form;
    ir::SiteId site = ir::no_site;  ///< for a profiler
};

}  // namespace gk::program
