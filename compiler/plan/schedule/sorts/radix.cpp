// Long rows are sorted by one pass for each digit. Each pass writes new buffers, and those that it
// read are then released, so no more than two sets are ever held.
#include <algorithm>
#include <bit>

#include "compiler/plan/schedule/sorts/job.hpp"
#include "compiler/plan/schedule/sorts/tuning.hpp"

namespace gk::plan::sorts {
namespace {

using namespace ir;
using program::warp;
using Kind = program::SortStep::Kind;

/// A tile's report has two bits above its count, which takes in what overhangs the row.
constexpr std::int64_t longest_narrow_row = (1 << 30) - (1 << 16);

class RadixSort {
public:
    explicit RadixSort(Job job)
        : job_(std::move(job)),
          digit_bits_(job_.is_on_gpu() ? std::countr_zero(static_cast<unsigned>(job_.threads()))
                                       : Cpu::digit_bits),
          digits_(1 << digit_bits_),
          passes_(count_passes()),
          word_(allows(job_.length <= longest_narrow_row) ? DType::u32 : DType::u64),
          parts_(job_.counted_parts()) {}

    void run() {
        job_.settle_keys();
        const Sort& sort = job_.sort;
        const Size elements = job_.rows * job_.length;
        const BufferId totals = job_.is_on_gpu() ? count_all_digits() : BufferId{};
        Pass pass{.count = job_.length};
        for (; pass.number < passes_; ++pass.number) {
            pass.from = pass.positions;
            if (pass.number + 1 == passes_) {
                pass = {pass.number, sort.count, pass.from, sort.keys, sort.positions};
            } else {
                pass.keys = job_.buffer(job_.type, elements);
                if (sort.positions) pass.positions = job_.buffer(word_, elements);
            }
            job_.is_on_gpu() ? move_tiles(pass, totals) : count_and_move(pass);
            if (pass.keys) job_.read_from(*pass.keys);
        }
    }

private:
    struct Pass {
        int number = 0;
        Size count;
        std::optional<BufferId> from, keys, positions;
    };

    [[nodiscard]] int count_passes() const {
        const Size limit = job_.sort.limit;
        const int width = 8 * size_of(job_.type);
        const bool is_limited = allows(limit > 0);
        int passes = 1;
        for (int bits = digit_bits_; bits < width; bits += digit_bits_, ++passes) {
            if (is_limited && bits < 63 && allows(limit <= std::int64_t{1} << bits)) break;
        }
        return passes;
    }

    BufferId count_all_digits() {
        const int counts = passes_ * digits_;
        const BufferId totals = job_.zeros(DType::u64, job_.rows * counts);
        job_.launch({.kind = Kind::count_digits,
                     .blocks = job_.rows * parts_.count,
                     .threads = digits_,
                     .numbers = {{"digit bits", digit_bits_}, {"passes", passes_}},
                     .operands = {job_.rows, job_.length, parts_.count, parts_.span},
                     .arrays = {writes(totals)},
                     .shared = {{"counts", DType::u32, counts}}});
        return totals;
    }

    void move_tiles(const Pass& pass, BufferId totals) {
        const int bytes = size_of(job_.type) + (pass.positions ? size_of(word_) : 0);
        const Gpu::Tile& kind = bytes > size_of(DType::u32) ? Gpu::wide_tile : Gpu::narrow_tile;
        const int room =
            job_.target.limits.most_shared_bytes / kind.resident / digits_ - Gpu::tile_overhead;
        const std::int64_t few = std::int64_t{job_.target.limits.processors} * kind.resident *
                                 digits_ * Gpu::small_tile_points;
        const int most =
            prefers(job_.rows * job_.length <= few) ? Gpu::small_tile_points : kind.points;
        const int points = std::min(std::min(kind.bytes, room) / bytes, most);
        const int tile = digits_ * points;
        const int warps = digits_ / warp;
        const Size tiles = job_.rows * ceil_div(job_.length, tile);
        // A plain 1 would share its argument with a lone row's count, and so need other code.
        const Size number = job_.target.tracer.opaque(job_.size(pass.number));
        job_.launch(
            {.kind = Kind::move_by_digit,
             .blocks = tiles,
             .threads = digits_,
             .numbers = {{"digit bits", digit_bits_}, {"passes", passes_}, {"points", points}},
             .operands = {job_.rows, job_.length, pass.count, number},
             .arrays = {reads(totals), writes(job_.zeros(word_, tiles * digits_)), reads(pass.from),
                        writes(pass.keys), writes(pass.positions)},
             .shared = {{"counts", DType::u32, std::int64_t{warps} * digits_},
                        {"sums", DType::u64, warps},
                        {"distances", word_, digits_},
                        {"held", job_.type, tile},
                        {"held_positions", word_, pass.positions ? tile : 0}},
             .resident_blocks = kind.resident,
             .takes_tickets = true});
    }

    void count_and_move(const Pass& pass) {
        const Size tasks = job_.rows * parts_.count;
        const BufferId totals = job_.buffer(DType::u64, tasks * digits_);
        const Size number = job_.size(pass.number);
        job_.launch({.kind = Kind::count_digits,
                     .blocks = tasks,
                     .numbers = {{"digit bits", digit_bits_}},
                     .operands = {job_.length, parts_.count, parts_.span, number},
                     .arrays = {writes(totals)}});
        job_.launch({.kind = Kind::move_by_digit,
                     .blocks = tasks,
                     .numbers = {{"digit bits", digit_bits_}},
                     .operands = {job_.length, parts_.count, parts_.span, pass.count, number},
                     .arrays = {reads(totals), reads(pass.from), writes(pass.keys),
                                writes(pass.positions)}});
    }

    Job job_;
    int digit_bits_, digits_, passes_;
    DType word_;  ///< of positions on the way, and of counts
    Parts parts_;
};

}  // namespace

void sort_by_radix(Job job) { RadixSort(std::move(job)).run(); }

}  // namespace gk::plan::sorts
