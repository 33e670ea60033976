// The folds that take a kernel's tables, a tile of points at a time. Each thread carries the state
// of its own points of each of its rows, and the four threads of a row combine theirs at the end.
//
// Sums of exponentials that feed a second product are the exception. That product adds up the
// points of all four threads, so they must agree on the row's top at every step.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "compiler/plan/schedule/cuda/products/matrix_grid.hpp"

namespace gk::plan::cuda {

class RowStates {
public:
    /// One point of a row, with the tables' values in place.
    struct Point {
        ir::Copier copy;
        std::optional<ir::ValueId> valid;
    };

    /// What a step gives to a second product, for one row.
    struct Share {
        ir::Values left;                     ///< its factor at each of the thread's points
        std::optional<ir::ValueId> scaling;  ///< by which its sums so far are to be multiplied
    };

    struct Row {
        std::vector<Share> shares;  ///< by second product
        /// After the last step, by fold. A part that a second product makes is here the factor by
        /// which that product's sums are to be multiplied.
        std::vector<ir::Values> states;
    };

    /// The stretches are those of a step.
    RowStates(MatrixGrid& grid, const FoldedProducts& found, const Stretch& rows,
              const Stretch& points)
        : grid_(grid), b_(grid.builder), found_(found), rows_(rows), points_(points) {}

    /// `copy` has the row's coordinates alone.
    Row add_row(ir::Copier& copy, std::deque<Point>& points);

    // The statements.

    /// Before the first step.
    void declare(MatrixWriter& writer);
    /// In each, once the tables are there.
    void apply_masks(MatrixWriter& writer) const;
    /// At the end of each.
    void advance(MatrixWriter& writer) const;

private:
    struct Carried {
        ir::ValueId state = 0, initial = 0, next = 0;
    };

    /// An exponent, which most tiles need not mask.
    struct Masked {
        ir::ValueId given = 0, bare = 0, whole = 0;
    };

    /// The exponents of a row's points, less a scale that they share.
    struct Exponents {
        ir::Values of_points;
        ir::ValueId scale = 0;
    };

    /// The exponentials of one x, for one row.
    struct Weights {
        ir::ValueId x = 0;  ///< in the kernel being scheduled, as is the rate
        std::optional<ir::ValueId> rate;
        ir::ValueId top = 0;
        ir::Values of_points;
        ir::ValueId scaling = 0;       ///< of the sums before this step
        ir::ValueId last_scaling = 0;  ///< of the sums after the last step
    };

    ir::ValueId carry(ir::ValueId initial);
    void set_next(ir::ValueId state, ir::ValueId next);
    /// The states of the row's four threads, combined.
    ir::Values of_quad(ir::Fold fold, ir::Values state);
    ir::Values add_plain(const ir::Fold& original, ir::Copier& copy, std::deque<Point>& points);
    Exponents exponents_of(ir::ValueId x, ir::DType element, std::deque<Point>& points);
    Weights weights_of(const ir::Fold& fold, ir::DType element, ir::Copier& copy,
                       std::deque<Point>& points);
    ir::ValueId add_weighted_sum(ir::ValueId weight, const Weights& weights,
                                 std::deque<Point>& points);
    Share share_of(const Product& product, const Weights* weights, std::deque<Point>& points);

    MatrixGrid& grid_;
    ir::KernelBuilder& b_;
    const FoldedProducts& found_;
    const Stretch& rows_;
    const Stretch& points_;
    /// By the condition under which a tile needs their masks.
    std::map<ir::ValueId, std::vector<Masked>> masked_;
    std::vector<Carried> carried_;
    Expressions variables_;
};

}  // namespace gk::plan::cuda
