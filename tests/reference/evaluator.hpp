// A plain evaluator of checked programs. It stores every node's whole array, and shares nothing
// with segmenting, fusion, scheduling or the generated code.
#pragma once

#include <optional>

#include "compiler/ir/program.hpp"
#include "tests/reference/tensor.hpp"

namespace gk::reference {

/// A tensor for each of the program's results. Throws `NoAnswer`.
std::vector<Tensor> run(const ir::Program& program, const std::vector<Tensor>& arguments);

// Its parts. `values` has a tensor for each earlier node.

Tensor index_map(const ir::Node& node, const std::vector<Tensor>& values);
/// A reduction or a scan other than a custom one.
Tensor fold(const ir::Node& node, const std::vector<Tensor>& values);
Tensor recurrence(const ir::Node& node, const std::vector<Tensor>& values);
/// Whether a scan starts afresh at that element, other than by its being the first.
bool restarts_at(const ir::FoldParts& parts, const std::vector<Tensor>& values, const Index& index);
/// Where a reduction puts each element, among results that keep their reduced axes.
struct Destinations {
    Destinations(const ir::FoldParts& parts, const std::vector<Tensor>& values);

    /// Nothing for an element of no group.
    [[nodiscard]] std::optional<Index> of(Index index) const;

    Index shape;
    std::optional<Index> offsets;
};
Tensor scatter(const ir::Node& node, const std::vector<Tensor>& values);
Tensor sort(const ir::Node& node, const std::vector<Tensor>& values);
Tensor fourier(const ir::Node& node, const std::vector<Tensor>& values);

Tensors tensors_of(ir::NodeSpan nodes, const std::vector<Tensor>& values);

}  // namespace gk::reference
