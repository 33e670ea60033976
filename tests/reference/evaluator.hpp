// A plain evaluator of checked programs. It stores every node's whole array, and shares nothing
// with segmenting, fusion, scheduling or the generated code.
#pragma once

#include "compiler/ir/program.hpp"
#include "tests/reference/tensor.hpp"

namespace gk::reference {

/// A tensor for each of the program's results. Throws `NoAnswer`.
std::vector<Tensor> run(const ir::Program& program, const std::vector<Tensor>& arguments);

// Its parts. `values` has a tensor for each earlier node.

Tensor index_map(const ir::Node& node, const std::vector<Tensor>& values);
/// A reduction or a scan other than a custom one.
Tensor fold(const ir::Node& node, const Tensor& x);
Tensor recurrence(const ir::Node& node, const Tensor& a, const Tensor& b);
Tensor scatter(const ir::Node& node, const std::vector<Tensor>& values);
Tensor sort(const ir::Node& node, const std::vector<Tensor>& values);

Tensors tensors_of(ir::NodeSpan nodes, const std::vector<Tensor>& values);

}  // namespace gk::reference
