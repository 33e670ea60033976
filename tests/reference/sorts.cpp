// Sorts. Where keys are in doubt, no key of the order moves further than the greatest doubt, but
// their positions are unknown wherever two may change places.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "tests/reference/evaluator.hpp"

namespace gk::reference {
namespace {

using ir::Scalar;

bool is_below(Scalar a, Scalar b) {
    if (!is_float(a.dtype))
        return ir::evaluate(ir::Op::less, ir::DType::boolean, std::array{a, b}).bits != 0;
    return std::isnan(b.as_float()) ? !std::isnan(a.as_float()) : a.as_float() < b.as_float();
}

std::vector<Element> sorted(std::span<const Element> row, const ir::SortParts& parts) {
    std::vector<std::int64_t> order(row.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](std::int64_t i, std::int64_t j) {
        return is_below(row[parts.is_descending ? j : i].value,
                        row[parts.is_descending ? i : j].value);
    });
    double doubt = 0;
    for (const Element& key : row) doubt = std::max(doubt, key.radius);
    const auto are_close = [&](std::size_t i, std::size_t j) {
        return j < row.size() &&
               !(std::abs(row[order[i]].number() - row[order[j]].number()) > 2 * doubt);
    };
    std::vector<Element> result;
    for (std::size_t i = 0; i < row.size(); ++i) {
        if (parts.gives_positions) {
            const bool may_move =
                doubt == anything || (doubt > 0 && (are_close(i, i - 1) || are_close(i, i + 1)));
            result.push_back({Scalar::of_int(order[i]), may_move ? anything : 0});
            continue;
        }
        Element& key = result.emplace_back(row[order[i]].value, doubt);
        if (!is_float(key.value.dtype) || doubt == anything) continue;
        if (!std::isfinite(key.number())) key.radius = 0;
        if (parts.ranks && key.number() == 0) key.radius += smallest(key.value.dtype);
    }
    return result;
}

}  // namespace

Tensor sort(const ir::Node& node, const std::vector<Tensor>& values) {
    const ir::SortParts parts(node);
    const Tensor& keys = values[parts.keys];
    const std::int64_t length = keys.shape.back();
    Index shape = keys.shape;
    shape.back() = values[parts.count].integer();
    std::vector<Element> row;
    return Tensor::make(shape, [&](const Index& index) {
        if (length == 0) return Element{{node.dtype, 0}};
        if (index.back() == 0) row = sorted({&keys.at(index), std::size_t(length)}, parts);
        if (!parts.ranks) return row[index.back()];
        const Element& rank = values[*parts.ranks].at(index);
        return rank.is_known() ? row.at(rank.value.as_int()) : Element{{node.dtype, 0}, anything};
    });
}

}  // namespace gk::reference
