#pragma once

#include <functional>
#include <string>
#include <vector>

#include <edgefuse/core/graph/graph.h>

namespace edgefuse::testing {

using Tensors = std::vector<Tensor>;
using Function = std::function<Tensor(const Tensors&, const Graph&)>;

/// A differentiable function of random inputs and sample_graph(). Each is declared once, and then
/// checked by finite differences, eager against compiled, and CPU against GPU.
struct Case {
  std::string name;
  std::vector<Shape> inputs;
  Function function;
};

/// Each primitive alone, then compositions that strain the fuser.
const std::vector<Case>& cases();

/// Has a self loop, a duplicate edge, an isolated node and a node with no in-edges.
Graph sample_graph(Device device);

/// The case's inputs, as leaves. Every dtype and device gets the same values.
Tensors make_inputs(const std::vector<Shape>& shapes, DType dtype, Device device);

/// A scalar that weighs every element of `output` differently, so that no gradient can hide.
Tensor weighted_total(const Tensor& output);

/// The function's output, then the gradient of its weighted total by each input.
Tensors output_and_gradients(const Function& function, const Tensors& inputs, const Graph& graph);

/// That of a case, from seed 0, in eager float64 on the CPU.
Tensors reference(const Case& test_case);

}  // namespace edgefuse::testing
