// The numbers by which nodes are expanded. None has been timed on a GPU. Shapes: bench/groups.tsv.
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
    /// A table of exact totals may take this many bytes, or else 8 for each term. Derived: an H100
    /// clears and reads so many in about 10 microseconds.
    static constexpr std::int64_t table_bytes = 16 << 20;
    /// Rows of so many columns are sorted if there are so many terms in all. Derived: a row of
    /// `f32` then fills two sectors, and the atomics would take the 60 microseconds of a sort's
    /// launches.
    static constexpr int sorted_columns = 16;
    static constexpr std::int64_t sorted_terms = 1 << 22;
    /// With more bins than so many for each row, only the bins that get a row are touched.
    /// Derived: a scan and a scatter move about that many times the bytes of a plain store.
    static constexpr int sparse_bins = 8;

    /// From this width on, windows are taken by two scans. Derived: on an H100, windows of 1,000
    /// took 115 times as long as one pass over the array, and the scans make about seven.
    static constexpr int wide_window = 64;
};

}  // namespace gk::plan
