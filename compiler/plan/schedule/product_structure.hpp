// Finds the matrix products in a kernel. A product is a sum of terms with two factors, each of
// which lacks an axis that the other has. How it was spelled is no longer to be seen.
#pragma once

#include <optional>
#include <vector>

#include "compiler/plan/schedule/accesses.hpp"
#include "compiler/plan/schedule/scheduler.hpp"

namespace gk::plan {

/// What a tile has along one of its sides, or along its depth: some axes as one, or a nest's.
struct Side {
    std::vector<ir::Axis> axes;
    std::optional<ir::ValueId> position;
    ir::Size size;
};

struct Factor {
    ir::Values parts;  ///< to be multiplied together
    /// Its loads run through neighbours along its rows or columns, and not along the depth.
    bool runs_across = false;

    bool operator==(const Factor&) const = default;
};

struct Product {
    /// A multiplication or a division that is the same for all terms, and is done on their sum.
    struct Scaling {
        ir::Op op = ir::Op::multiply;
        ir::ValueId by = 0;
    };

    Factor left;   ///< it does not vary with the columns
    Factor right;  ///< nor this with the rows
    std::vector<Scaling> scalings;
    ir::DType element = ir::DType::f32;  ///< that the factors may be rounded to
    bool squares_differences = false;    ///< a term is (left - right)^2, and not their product

    [[nodiscard]] ir::DType sum_type() const { return is_half(element) ? ir::DType::f32 : element; }
};

/// A kernel whose folds are all products over its inner axes.
struct PlainProducts {
    std::vector<ir::Axis> batch;
    Side rows, columns, depth;
    std::vector<Product> products;  ///< by fold
};

/// A kernel whose nests are all products, with the inner axes for their columns. Each makes a
/// *table* of rows and points, which the folds then take.
///
/// A fold may itself be a product, whose left factor comes from the tables. Its columns are called
/// *features*, as the last axis of attention's values is.
struct FoldedProducts {
    struct Table {
        ir::ValueId result = 0;
        Side depth;
        Product product;
    };

    struct Second {
        std::size_t fold = 0;
        std::size_t part = 0;  ///< of its state
        Product product;
    };

    std::vector<ir::Axis> batch;
    Side rows, points, features;
    std::vector<Table> tables;  ///< their depths have one size
    std::vector<Second> seconds;
};

struct ProductSearch {
    const ir::Kernel& kernel;  ///< as `normalise` gave it
    const Accesses& accesses;
    const Target& target;
    int long_side = 0;             ///< axes join the rows or the columns until these are so many
    bool takes_distances = false;  ///< a sum of squared differences counts as a product too
};

std::optional<PlainProducts> find_plain_products(const ProductSearch& search);
std::optional<FoldedProducts> find_folded_products(const ProductSearch& search);

}  // namespace gk::plan
