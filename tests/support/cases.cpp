#include "support/cases.h"

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/elementwise.h>
#include <edgefuse/core/ops/in_place.h>
#include <edgefuse/core/ops/indexing.h>
#include <edgefuse/core/ops/products.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/core/ops/shapes.h>
#include <edgefuse/core/ops/sorting.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/random.h>

namespace edgefuse::testing {
namespace {

constexpr int64_t kN = 6;   // Nodes.
constexpr int64_t kE = 11;  // Edges.

using X = const Tensors&;
using G = const Graph&;

Tensor positive(const Tensor& x) { return x * x + 0.5; }

Tensor attend(G g, const Tensor& scores, const Tensor& values) {
  return g.sum(g.softmax(scores).unsqueeze(-1) * g.src(values));
}

// clang-format off
std::vector<Case> primitive_cases() {
  return {
    {"neg_abs", {{3, 4}}, [](X x, G) { return -abs(x[0]); }},
    {"add_broadcast", {{3, 1, 4}, {5, 1}}, [](X x, G) { return x[0] + x[1]; }},
    {"sub", {{3, 4}, {}}, [](X x, G) { return 2 - x[0] - x[1]; }},
    {"mul", {{3, 4}, {4}}, [](X x, G) { return x[0] * x[1]; }},
    {"div", {{3, 4}, {3, 1}}, [](X x, G) { return x[0] / positive(x[1]); }},
    {"pow", {{3, 4}, {3, 4}}, [](X x, G) { return pow(positive(x[0]), x[1]) + pow(x[1], 3); }},
    {"maximum_minimum", {{3, 4}, {4}}, [](X x, G) { return maximum(x[0], x[1]) * minimum(x[0], x[1] * 2); }},
    {"where", {{3, 4}, {4}}, [](X x, G) { return where(((x[0] < 0) | (x[1] >= 0.3)) & ne(x[0] > 0.5, x[1] > 0), x[0], x[1]); }},
    {"exp_log_sqrt", {{3, 4}}, [](X x, G) { return exp(x[0]) + log(positive(x[0])) * sqrt(positive(x[0])); }},
    {"sin_cos", {{7}, {7}}, [](X x, G) { return sin(x[0]) + cos(x[1]); }},
    {"tanh_sigmoid", {{3, 4}}, [](X x, G) { return tanh(x[0]) * sigmoid(x[0] * 3); }},
    {"rectifiers", {{5, 4}}, [](X x, G) { return relu(x[0]) + leaky_relu(x[0], 0.2) * elu(x[0], 1.5); }},
    {"cast", {{3, 4}}, [](X x, G) { return (x[0].to(DType::Float64) * (x[0] > 0)).to(x[0].dtype()).clone(); }},
    {"dropout", {{9, 8}}, [](X x, G) { return dropout(x[0], 0.4) * rand({8}, like(x[0])); }},
    {"reshape", {{4, 6}}, [](X x, G) { return x[0].reshape({3, -1}).unflatten(1, {2, 4}) * 2; }},
    {"expand", {{3, 1}}, [](X x, G) { return x[0].expand({2, 3, 4}); }},
    {"transpose", {{2, 3, 4}}, [](X x, G) { return x[0].transpose(0, 2).flatten(1); }},
    {"slice", {{4, 6}}, [](X x, G) { return x[0].slice(1, 1, 4).slice(0, 2, 4) * x[0].select(0, 0).slice(0, 3, 6); }},
    {"cat", {{3, 2}, {3, 5}}, [](X x, G) { return cat({cat({x[0], x[1]}, 1), cat({x[1], x[0]}, -1)}); }},
    {"sum", {{3, 4, 5}}, [](X x, G) { return x[0].sum(1) * x[0].sum(0).sum(0) + x[0].sum(); }},
    {"mean", {{3, 4}}, [](X x, G) { return x[0].mean(-1) * x[0].mean(); }},
    {"max_min", {{3, 4, 5}}, [](X x, G) { return x[0].max(2) * x[0].min(0).max(1); }},
    {"softmax", {{3, 7}}, [](X x, G) { return softmax(x[0], 0) + log_softmax(x[0], 1); }},
    {"matmul", {{3, 4}, {4, 5}}, [](X x, G) { return matmul(matmul(x[0], x[1]), x[1].transpose()); }},
    {"log1p_erf", {{3, 4}}, [](X x, G) { return log1p(x[0] * x[0]) * erf(x[0]); }},
    {"batched_matmul", {{2, 3, 3, 4}, {2, 3, 4, 5}}, [](X x, G) { return matmul(x[0], x[1]); }},
    {"grouped_matmul", {{kE, 3}, {kN, 3, 4}}, [](X x, G g) { return grouped_matmul(x[0], x[1], g.targets()); }},
    {"recompute", {{5, 4}, {4, 4}}, [](X x, G) { return recompute([](X y) { return tanh(dropout(matmul(y[0], y[1]), 0.3)); }, x) * x[0]; }},
    {"linear", {{3, 2, 4}, {5, 4}, {5}}, [](X x, G) { return linear(x[0], x[1], x[2]); }},
    {"linear_twice_derived", {{3, 2, 4}, {5, 4}}, [](X x, G) { return grad(sin(linear(x[0], x[1])).sum(), {x[1]}, {.create_graph = true})[0]; }},
    {"rows", {{kN, 3}}, [](X x, G g) { return x[0].rows(g.edge_index().select(0, 0)); }},
    {"gather", {{kN, 2, 3}}, [](X x, G g) { return g.src(x[0]) * g.dst(x[0]); }},
    {"segment_sum", {{kE, 3}}, [](X x, G g) { return g.sum(x[0]); }},
    {"segment_mean", {{kE, 3}}, [](X x, G g) { return g.mean(x[0]); }},
    {"segment_max_min", {{kE, 3}}, [](X x, G g) { return g.max(x[0]) + 2 * g.min(x[0]); }},
    {"segment_softmax", {{kE, 2}}, [](X x, G g) { return g.softmax(x[0]); }},
    {"scatter", {{kE}}, [](X x, G g) { return scatter(x[0], g.edge_index().select(0, 0), kN + 1, Aggregation::Max); }},
    {"aggregate", {{kN, 5}, {kE}}, [](X x, G g) { return g.aggregate(x[0], x[1]) + g.aggregate(x[0]); }},
    {"rounding", {{3, 4}, {4}}, [](X x, G) { return floor(x[0] * 2) * x[1] + round(x[0]) * ceil(x[1]) + remainder(x[0], positive(x[1]) / -2); }},
    {"acos_atan2_expm1_rsqrt", {{3, 4}, {4}}, [](X x, G) { return acos(x[0] / 2) * atan2(x[0], x[1]) + expm1(x[0]) * rsqrt(positive(x[1])); }},
    {"clamp_masks", {{3, 4}}, [](X x, G) { return masked_fill(clamp(x[0], -1, 0.5), any(x[0] > 1.3, 1, true) | isnan(x[0]), 2) + one_hot(x[0].argmax(1), 4) * all(x[0] > -1, 0); }},
    {"statistics", {{3, 4}}, [](X x, G) { return normalize(x[0]) * norm(x[0], 0) + var(x[0], 1, true, true) * edgefuse::std(x[0], 0) + logsumexp(x[0], 0) * (x[0].max() - x[0].min()); }},
    {"split_permute_cross", {{3, 2, 5}}, [](X x, G) { const Tensors parts = chunk(x[0].permute({2, 0, 1}), 2, -1); return cross(parts[0], sin(parts[1]), 1).slice(0, -4, -1); }},
    {"einsum_matmul", {{5, 2, 3}, {2, 3, 4}, {4}}, [](X x, G) { return matmul(einsum("nhi,hij->nhj", {x[0], x[1]}), matmul(eye(4, like(x[2])), x[2] + linspace(0, 1, 4, like(x[2])))); }},
    {"compound_assignment", {{3, 4}}, [](X x, G) { Tensor h = x[0] * 2; h += sin(h); h *= x[0]; return h; }},
    {"cumsum", {{70, 2, 2}}, [](X x, G) { return (cumsum(x[0], 0) * cumsum(x[0], 1)) / 8; }},
    {"sort_gather", {{5, 6}}, [](X x, G) { return sort(x[0], 0).values.slice(1, 0, 2) * topk(x[0], 2).values + gather(x[0], 1, argsort(x[0]).slice(1, 1, 3)); }},
    {"segment_topk", {{kE}}, [](X x, G g) { return cat({segment_topk(x[0], g.targets(), 2).values, segment_sort(x[0], g.sources()).values}); }},
    {"mask_index_put", {{kN, 3}, {kE, 3}}, [](X x, G g) { return index_put(x[0], {g.targets().index()}, x[1]) * x[1].rows(x[1].select(1, 0) > 0).sum(0); }},
    {"unique_dense_batch", {{kE, 2}}, [](X x, G g) { return to_dense_batch(x[0] * unique(g.sources().index()).inverse.unsqueeze(1), Membership(g.targets().index(), kN), 1, 3).x; }},
    {"random_integers", {{kN}}, [](X x, G g) { return x[0].rows(randperm(kN, g.device())) * randint(1, 9, {kN}, g.device()) * degree(g.sources()); }},
    {"second_derivative_of_sequences", {{5, 3}}, [](X x, G) { return grad(sin(cumsum(sort(x[0]).values, 0) * norm(x[0], 1, true)).sum() + acos(x[0] / 2).max(), x, {.create_graph = true})[0] / 8; }},
    {"aggregate_heads", {{kN, 2, 3}, {kE, 2}}, [](X x, G g) { return g.aggregate(x[0], x[1]); }},
  };
}

std::vector<Case> composed_cases() {
  return {
    {"additive_attention", {{kN, 2, 4}, {1, 2, 4}, {8}}, [](X x, G g) {
      const Tensor a = (x[0] * x[1]).sum(-1);
      const Tensor alpha = dropout(g.softmax(leaky_relu(g.src(a) + 2 * g.dst(a), 0.2)), 0.3);
      return elu(g.aggregate(x[0], alpha).flatten(1) + x[2]);
    }},
    {"edgewise_attention", {{kN, 3, 7}, {3, 7}}, [](X x, G g) {
      return attend(g, (tanh(g.src(x[0]) - g.dst(x[0])) * x[1]).sum(-1), x[0]).mean(1);
    }},
    {"dot_product_attention", {{kN, 2, 41}, {kN, 2, 41}, {kE, 2, 41}, {}}, [](X x, G g) {
      return attend(g, (g.dst(x[0]) * (g.src(x[1]) + x[2])).sum(-1) * x[3] / 8, x[1]);
    }},
    {"per_channel_attention", {{kN, 5}, {5}}, [](X x, G g) {
      return g.sum(g.softmax(g.src(x[0]) * x[1]) * g.src(x[0]));
    }},
    {"gated", {{kN, 4}, {kN, 4}}, [](X x, G g) {
      const Tensor gate = sigmoid(g.src(x[0]) + g.dst(x[1]));
      return g.sum(gate * g.src(x[1])) / (g.sum(gate) + 1);
    }},
    {"split filter", {{kN, 48}, {kE, 48}}, [](X x, G g) {
      const Tensor m = g.src(x[0]) * x[1];
      return g.sum(m.slice(1, 0, 16) * tanh(m.slice(1, 16, 32))) + g.mean(m.slice(1, 32, 48));
    }},
    {"several_reductions", {{kN, 3}, {kE, 1}}, [](X x, G g) {
      const Tensor m = g.src(x[0]) * x[1];
      return cat({g.mean(m), g.max(m), g.min(m), g.mean(pow(m - g.dst(g.mean(m)), 2))}, 1);
    }},
    {"both_endpoints", {{kE, 2}}, [](X x, G g) {
      return g.sum(x[0] * g.src(segment_sum(x[0], g.sources())) * g.src(g.sum(x[0])));
    }},
    {"edge_mlp", {{kN, 3}, {4, 6}, {2, 4}}, [](X x, G g) {
      return g.sum(linear(tanh(linear(cat({g.dst(x[0]), g.src(x[0])}, 1), x[1])), x[2]));
    }},
    {"normalise_rows_and_columns", {{40, 6}}, [](X x, G) {
      const Tensor centred = x[0] - x[0].mean(0);
      return centred / sqrt((centred * centred).mean(1).unsqueeze(1) + 0.1);
    }},
    {"second_derivative", {{kN, 2, 3}, {kE, 2}, {3, 3}}, [](X x, G g) {
      const Tensor energy = sin(linear(g.aggregate(x[0], g.softmax(x[1])), x[2])).sum();
      const Tensors forces = grad(energy, {x[0], x[1]}, {.create_graph = true});
      return forces[0] * g.sum(forces[1] * x[1]).unsqueeze(-1);
    }},
  };
}
// clang-format on

}  // namespace

const std::vector<Case>& cases() {
  static const std::vector<Case> all = [] {
    std::vector<Case> table = primitive_cases();
    for (const Case& composed : composed_cases()) table.push_back(composed);
    return table;
  }();
  return all;
}

Graph sample_graph(Device device) {
  const std::vector<int64_t> endpoints{0, 1, 2, 3, 0, 2, 2, 4, 1, 0, 4,   // Sources.
                                       1, 0, 1, 1, 2, 2, 3, 3, 3, 1, 0};  // Targets.
  return {tensor(endpoints, {2, kE}).to(device), kN};
}

Tensors make_inputs(const std::vector<Shape>& shapes, DType dtype, Device device) {
  manual_seed(1);
  Tensors inputs;
  for (const Shape& shape : shapes) {
    inputs.push_back(uniform(shape, 1.5).to(dtype).to(device).set_requires_grad());
  }
  return inputs;
}

Tensor weighted_total(const Tensor& output) {
  const detail::Dims& shape = detail::dims_of(output);
  const Tensor steps = arange(shape.numel(), output.device()).to(DType::Float64);
  return (output * detail::reshaped(sin(steps * 1.7 + 1).to(output.dtype()), shape)).sum();
}

Tensors output_and_gradients(const Function& function, const Tensors& inputs, const Graph& graph) {
  Tensors results{function(inputs, graph)};
  for (const Tensor& gradient : grad(weighted_total(results[0]), inputs)) {
    results.push_back(gradient);
  }
  return results;
}

Tensors reference(const Case& test_case) {
  const Tensors inputs = make_inputs(test_case.inputs, DType::Float64, Device::cpu());
  manual_seed(0);
  return output_and_gradients(test_case.function, inputs, sample_graph(Device::cpu()));
}

}  // namespace edgefuse::testing
