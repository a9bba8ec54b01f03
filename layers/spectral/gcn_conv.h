#pragma once

#include <cstdint>
#include <optional>

#include <edgefuse/layers/edges/self_loops.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

struct GCNConvOptions {
  /// Added loops weigh 2 instead of 1.
  bool improved = false;
  /// If unset, follows `normalize`.
  std::optional<bool> add_self_loops;
  /// Divides by the square roots of the degrees.
  bool normalize = true;
  bool bias = true;
};

/// The edges that GCNConv sums over, with their weights. Take a sample of these, and not of the
/// graph itself, for its degrees to be the whole graph's. `dtype` is for edges with no weights.
Edges gcn_norm(const Edges& edges, const GCNConvOptions& options = {},
               DType dtype = DType::Float32);

/// The graph convolution of Kipf and Welling (2017):
///
///     x'_i = Σ_{j → i} w_ji / sqrt(d_j d_i) · W x_j + b,    d_i = Σ_{j → i} w_ji
///
/// The sums include one loop at each node; an existing loop keeps its weight.
class GCNConv : public Module {
 public:
  GCNConv(int64_t in_channels, int64_t out_channels, const GCNConvOptions& options = {});

  Tensor forward(const Tensor& x, const Graph& graph) override { return forward(x, graph, {}); }
  /// `edge_weight` is [edges]. Without it, edges weigh 1.
  Tensor forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight);
  Tensor forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                 const Tensor& edge_attr) override;
  /// Takes the edges and weights as they are, as gcn_norm() gives them.
  Tensor propagate(const Tensor& x, const Edges& normalized);
  Tensor operator()(const Tensor& x, const Graph& graph, const Tensor& edge_weight) {
    return forward(x, graph, edge_weight);
  }
  using Module::forward;
  using Module::operator();

 private:
  Tensor sum_along(const Edges& edges, const Tensor& h) const;

  GCNConvOptions options_;
  Linear& lin_;
  Tensor bias_;
};

}  // namespace edgefuse
