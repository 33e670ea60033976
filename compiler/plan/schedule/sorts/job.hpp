// One sort that is being planned, and the making of its launches.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "compiler/plan/schedule/sorts/sort.hpp"

namespace gk::plan::sorts {

/// An array that a step is given. Without a buffer it is `Absent`.
struct Passed {
    std::optional<ir::BufferId> buffer;
    bool is_written = false;
};

inline Passed reads(std::optional<ir::BufferId> buffer) { return {buffer, false}; }
inline Passed writes(std::optional<ir::BufferId> buffer) { return {buffer, true}; }

/// An array in shared memory. Without elements it is `Absent`.
struct Shared {
    std::string_view name;
    ir::DType type;
    std::int64_t count;
};

/// A call of one of the functions that program::SortStep names. The block's number is its first
/// operand.
struct Call {
    program::SortStep::Kind kind;
    ir::Size blocks;
    int threads = 1;
    std::vector<std::pair<std::string_view, std::int64_t>> numbers;
    std::vector<ir::Size> operands;
    std::vector<Passed> arrays;
    std::vector<Shared> shared;
    int resident_blocks = 0;
    bool takes_tickets = false;  ///< its blocks are numbered in the order in which they start
};

/// How each row is shared out. No part is empty.
struct Parts {
    ir::Size count, span;
};

class Job {
public:
    Job(const Sort& sort, ir::Kernel keys, const Target& target);

    Sort sort;
    const Target& target;
    ir::DType type;  ///< of the keys
    ir::Size rows, length;

    [[nodiscard]] bool is_on_gpu() const { return target.limits.kind == DeviceLimits::Kind::cuda; }
    [[nodiscard]] ir::Size size(std::int64_t number) const { return target.tracer.size(number); }
    /// The threads of an ordinary block.
    [[nodiscard]] int threads() const;
    /// About `wanted` in all the rows together, of at least `least` elements where there are
    /// several.
    [[nodiscard]] Parts parts(ir::Size elements, ir::Size wanted, ir::SizeOperand least) const;
    /// The parts for blocks or tasks that count.
    [[nodiscard]] Parts counted_parts() const;

    [[nodiscard]] ir::BufferId buffer(ir::DType element, ir::Size count) const;
    [[nodiscard]] ir::BufferId zeros(ir::DType element, ir::Size count) const;

    /// Further launches load the keys from that dense buffer.
    void read_from(ir::BufferId buffer);
    /// Computes the keys in a launch of their own.
    void store_keys();
    /// Two launches may round the same work differently, and steps that count must agree with those
    /// that follow. So this stores the keys unless they are sure to come out the same.
    void settle_keys();
    [[nodiscard]] bool has_settled_keys() const;
    /// Whether a key loads something that is the same in neighbouring rows, and changes along them.
    [[nodiscard]] bool shares_loads() const;
    /// Whether neighbouring rows' keys are loaded from neighbouring places.
    [[nodiscard]] bool loads_across_rows() const;
    /// How many values it takes to compute a key.
    [[nodiscard]] std::int64_t key_values() const;

    void launch(const Call& call) const;
    /// An ordinary kernel.
    void launch(const ir::Kernel& kernel) const;

private:
    ir::Kernel keys_;
};

// The ways to do a job.

/// Of a GPU's block.
std::int64_t longest_row_of_block(const Job& job);
void sort_rows_in_blocks(Job job, int capacity);
void sort_rows_in_tasks(const Job& job);
/// It takes no ranks.
void sort_by_radix(Job job);

/// Whether a count is small enough for `keep_best`, beside the length.
bool keeps_few(const Job& job);
/// Whether it can then take crossing keys as they lie.
bool turns_keys(const Job& job);
void keep_best(const Job& job);
/// The same for `sift_best`, which takes larger counts on a GPU.
bool sifts_some(const Job& job);
void sift_best(Job job);
/// For keys alone, at a constant number of ranks.
void select_by_radix(Job job);

}  // namespace gk::plan::sorts
