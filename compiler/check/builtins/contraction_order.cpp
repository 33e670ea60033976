#include "compiler/check/builtins/contraction_order.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

namespace gk::check {
namespace {

/// Four operands pair up in 15 ways, and five in 105. Down to this many, the choice is greedy.
constexpr std::size_t max_searched_operands = 4;

std::vector<Pairing> pairings_of(const std::vector<Labels>& operands, Labels result) {
    std::vector<Pairing> pairings;
    for (std::size_t first = 0; first < operands.size(); ++first) {
        for (std::size_t second = first + 1; second < operands.size(); ++second) {
            Labels needed = result;
            for (std::size_t other = 0; other < operands.size(); ++other)
                needed |= other == first || other == second ? 0 : operands[other];
            const Labels visited = operands[first] | operands[second];
            pairings.push_back({first, second, visited, visited & needed});
        }
    }
    return pairings;
}

std::vector<ContractionOrder> all_orders(const std::vector<Labels>& operands, Labels result) {
    if (operands.size() == 1) return {ContractionOrder{}};
    std::vector<Pairing> pairings = pairings_of(operands, result);
    if (operands.size() > max_searched_operands) {
        pairings = {std::ranges::min(pairings, {}, [](const Pairing& pairing) {
            return std::pair(std::popcount(pairing.visited), std::popcount(pairing.kept));
        })};
    }
    std::vector<ContractionOrder> orders;
    for (const Pairing& pairing : pairings) {
        std::vector<Labels> rest = operands;
        rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(pairing.second));
        rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(pairing.first));
        rest.push_back(pairing.kept);
        for (ContractionOrder& order : all_orders(rest, result)) {
            order.insert(order.begin(), pairing);
            orders.push_back(std::move(order));
        }
    }
    return orders;
}

/// The most labels that a pairing visits. The greedy ones, which all orders share, don't count.
int width_of(const ContractionOrder& order) {
    int widest = 0;
    for (std::size_t i = 1; i <= std::min(order.size(), max_searched_operands - 1); ++i)
        widest = std::max(widest, std::popcount(order[order.size() - i].visited));
    return widest;
}

}  // namespace

std::vector<ContractionOrder> cheap_orders(const std::vector<Labels>& operands, Labels result) {
    std::vector<ContractionOrder> orders = all_orders(operands, result);
    const int least = width_of(std::ranges::min(orders, {}, width_of));
    std::vector<ContractionOrder> cheap;
    std::set<std::multiset<Labels>> costs;
    for (ContractionOrder& order : orders) {
        std::multiset<Labels> cost;
        for (const Pairing& pairing : order) cost.insert(pairing.visited);
        if (width_of(order) == least && costs.insert(std::move(cost)).second)
            cheap.push_back(std::move(order));
    }
    return cheap;
}

}  // namespace gk::check
