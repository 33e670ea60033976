// The numbers by which nodes are expanded. Shapes: the workloads of the family `order`.
#pragma once

#include <cstdint>

namespace gk::plan {

struct ExpansionTuning {
    /// So many bins get a reduction each. Derived: a sum and a count for each then share one
    /// kernel's 16 folds, at about four instructions a bin for each element.
    static constexpr int few_bins = 8;
    /// With fewer terms, the launch that this adds costs more than atomics do. Derived: at about
    /// one a nanosecond on one place, they then take 16 microseconds at most.
    static constexpr std::int64_t many_terms = 1 << 14;
    /// A table of exact totals may take this many bytes. Derived: an H100 clears and reads so many
    /// in about 10 microseconds.
    static constexpr std::int64_t table_bytes = 16 << 20;
    /// Or else it may have so many totals for each term. Derived: a sort takes as much memory. On
    /// an H100, 2^25 terms in 2^20 bins take 646 microseconds so, and 2,488 by a sort.
    static constexpr int totals_a_term = 2;
    /// Rows of so many columns are sorted if there are so many terms in all. Derived: a row of
    /// `f32` then fills two sectors, and the atomics would take the 60 microseconds of a sort's
    /// launches.
    static constexpr int sorted_columns = 16;
    static constexpr std::int64_t sorted_terms = 1 << 22;
    /// With more bins than so many for each row, only the bins that get a row are touched.
    /// Derived: a scan and a scatter move about that many times the bytes of a plain store.
    static constexpr int sparse_bins = 8;

    /// A masked product of so many terms, of which each factor's element serves so many, is first
    /// taken as a plain one. Derived: term by term, it would take as long as the further launch.
    static constexpr std::int64_t large_product = 1 << 20;
    static constexpr int least_factor_uses = 16;

    /// From this length on, the term that a label chooses is loaded by itself. Derived: the row
    /// then takes longer to compare than a load of one sector does to come.
    static constexpr int long_one_hot = 1024;

    /// From this width on, windows are not summed one by one. Derived: on an H100, that then takes
    /// as long as the four passes over the array that replace it.
    static constexpr int wide_window = 64;
    /// A GPU takes them in pieces of so many elements, along the last axis and along another.
    /// Derived: each window then loads twice that many, which lie in two sectors or in as many
    /// rows.
    static constexpr int window_piece = 8;
    static constexpr int strided_window_piece = 4;
};

}  // namespace gk::plan
