// In which order to take the operands of a sum of products, two at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gk::check {

/// A set of the labels that axes have, one bit each.
using Labels = std::uint64_t;

/// Two operands leave the list, and their sum of products joins its end.
struct Pairing {
    std::size_t first = 0, second = 0;  ///< ascending
    Labels visited = 0;                 ///< it takes a product for each place along these
    Labels kept = 0;                    ///< it sums over the others
};

using ContractionOrder = std::vector<Pairing>;

/// The orders whose widest pairing visits the fewest labels. Which of them is cheapest depends on
/// sizes. There is always one, and never more than 15.
std::vector<ContractionOrder> cheap_orders(const std::vector<Labels>& operands, Labels result);

}  // namespace gk::check
