// One job of folds over tables of products. It takes a block of rows, and makes their tables a
// block of points at a time in its room. The folds take them from there, with a lane for each row,
// and so do second products. So no table is ever stored.
//
// A packed product's columns lie along its vectors, so here they are the rows: a table's totals
// have a line for each point, and a second product's a line for each feature.
#pragma once

#include <vector>

#include "compiler/plan/schedule/cpu/packing.hpp"

namespace gk::plan::cpu {

/// Whether the fold takes its points one by one. The others take a whole block of them, in the type
/// of its terms.
bool is_pointwise(const ir::Kernel& kernel, const FoldedProducts& found, std::size_t fold);
/// The places for products that the room needs: the tables, the second products, and one for the
/// exponentials.
int products_in_room(const FoldedProducts& found);

class PairWriter {
public:
    /// `step` is the most points of a block.
    PairWriter(PackingWriter& writer, const FoldedProducts& found,
               const program::PackedLayout& layout, int step)
        : w_(writer), found_(found), layout_(layout), step_(step) {}

    void write_job(Expression job, ir::Size block_rows);

private:
    /// What a block of points works on.
    struct Block {
        const Stretch& rows;
        const Stretch& points;
        const Stretch& features;
    };

    [[nodiscard]] std::optional<int> second_at(std::size_t fold, std::size_t part) const;
    [[nodiscard]] int number_of(int second) const {
        return static_cast<int>(found_.tables.size()) + second;
    }

    void declare_states(const Stretch& rows);
    Expressions state_at(std::size_t fold, Expression row);
    void set_state(std::size_t fold, Expression row, const Expressions& state);

    void make_table(int number, const Block& block);
    /// Over the block, with the tables' values bound.
    void each_pair(const Block& block, const PackingWriter::Visit& visit);
    void fold_pointwise(const Block& block);
    /// Of folds that have the same exponents. It leaves their exponentials in the room.
    void fold_exponentials(const std::vector<std::size_t>& folds, const Block& block);
    /// Scales the sums of those folds from their tops so far to the `bases`.
    void rescale(const std::vector<std::size_t>& folds, ArrayId bases, const Block& block);
    Expression exponent(const ir::Fold& fold, Expression x, Expression base);
    void multiply_second(int second, std::optional<ArrayId> weights, const Block& block);
    void store_results(const Stretch& rows, const Stretch& features);

    PackingWriter& w_;
    const FoldedProducts& found_;
    const program::PackedLayout& layout_;
    int step_;
    std::vector<std::vector<ArrayId>> states_;  ///< by fold, and by part
};

}  // namespace gk::plan::cpu
