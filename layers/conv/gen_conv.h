#pragma once

#include <edgefuse/layers/conv/conv.h>
#include <edgefuse/layers/norms/norms.h>
#include <edgefuse/layers/pooling/aggregation.h>

namespace edgefuse {

enum class GENAggregation : uint8_t { Softmax, PowerMean, Sum, Mean, Max };

struct GENConvOptions {
  GENAggregation aggr = GENAggregation::Softmax;
  /// The softmax's inverse temperature, and the mean's power.
  double t = 1;
  bool learn_t = false;
  double p = 1;
  bool learn_p = false;
  /// Scales the aggregate to the length of the node's own features.
  bool msg_norm = false;
  bool learn_msg_scale = false;
  /// In the MLP. As in PyG, a layer norm here works node by node.
  Norm norm = Norm::Batch;
  /// The MLP's depth, and how many times wider than the output it is inside.
  int64_t num_layers = 2;
  int64_t expansion = 2;
  double eps = 1e-7;
  bool bias = false;
  /// The width of the edge features, or 0 if any are as wide as the output.
  int64_t edge_dim = 0;
};

/// The generalised convolution of DeeperGCN (Li et al., 2020). Inputs of another width than the
/// output's pass through a linear map first.
///
///     x'_i = MLP(x_i + aggr_{j → i} (ReLU(x_j + e_ji) + ε))
class GENConv : public Conv {
 public:
  GENConv(InChannels in_channels, int64_t out_channels, const GENConvOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) override;

  double eps_;
  Module *lin_src_ = nullptr, *lin_edge_ = nullptr, *lin_dst_ = nullptr;
  AggregationModule* aggr_ = nullptr;
  Sequential& mlp_;
  Tensor message_scale_;
};

}  // namespace edgefuse
