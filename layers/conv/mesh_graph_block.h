#pragma once

#include <edgefuse/layers/conv/conv.h>
#include <edgefuse/layers/mlp.h>

namespace edgefuse {

struct MeshGraphBlockOptions {
  /// Of each MLP, all as wide as the block.
  int64_t hidden_layers = 2;
  Activation act = Activation::ReLU;
  Aggregation aggr = Aggregation::Sum;
};

/// A processor block of MeshGraphNets, by Pfaff et al. (2021). Each f is an MLP and a LayerNorm:
///
///     m_ji = f_edge(x_j ‖ x_i ‖ e_ji),    e'_ji = e_ji + m_ji
///     x'_i = x_i + f_node(x_i ‖ aggr_{j → i} m_ji)
///
/// Called as a function, it gives x' alone.
class MeshGraphBlock : public Conv {
 public:
  explicit MeshGraphBlock(int64_t channels, const MeshGraphBlockOptions& options = {});

  /// [nodes, channels] and [edges, channels].
  struct Features {
    Tensor nodes, edges;
  };
  /// Gives x' and e', for the next block.
  Features update(const Features& features, const Graph& graph);

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) override;
  Features updated(const Features& features, const Graph& graph);

  Aggregation aggr_;
  Module &edge_mlp_, &edge_norm_, &node_mlp_, &node_norm_;
};

}  // namespace edgefuse
