// A spreadsheet's row of totals, which would double each sum if it were loaded as data.
#pragma once

#include <cstddef>

#include "runtime/io/table/rows.hpp"

namespace gk::io {

/// Finds a last row that is labelled as a total, and holds the sum of those above it or nothing.
class TotalWatch {
public:
    /// Each row in turn, with its number in one column.
    void see(const Row& row, double value);
    /// Throws if the last was a total.
    void finish() const;

private:
    std::size_t rows_ = 0;
    double sum_ = 0;
    std::size_t line_ = 0;  ///< of the last row, if it is a total
};

}  // namespace gk::io
