#pragma once

#include <cmath>

#include <edgefuse/core/ops.h>

#include "support/cases.h"

namespace edgefuse::testing {

/// Of the inputs of edge_mlp(): a gather, two linear layers, dropout and a layer norm.
inline Tensor edge_messages(const Tensors& v, const Graph& g) {
  const auto layer = [](const Tensor& x, const Tensor& weight, const Tensor& bias) {
    return linear(x, weight / std::sqrt(weight.size(1)), bias);
  };
  const Tensor hidden = dropout(tanh(layer(cat({g.src(v[0]), v[1]}, 1), v[2], v[3])), 0.25);
  const Tensor out = matmul(hidden, v[4] / 8);
  const Tensor centred = out - out.mean(1).unsqueeze(1);
  return centred * rsqrt((centred * centred).mean(1).unsqueeze(1) + 1e-5) * v[5];
}

inline Case edge_mlp(int64_t nodes, int64_t edges, int64_t width, int64_t hidden) {
  return {"an edge MLP",
          {{nodes, width}, {edges, width}, {hidden, 2 * width}, {hidden}, {hidden, width}, {width}},
          [](const Tensors& v, const Graph& g) { return g.mean(v[1] + edge_messages(v, g)); }};
}

}  // namespace edgefuse::testing
