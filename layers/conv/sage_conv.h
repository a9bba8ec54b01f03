#pragma once

#include <cstdint>

#include <edgefuse/layers/conv/conv.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

struct SAGEConvOptions {
  Aggregation aggr = Aggregation::Mean;
  /// Scales each output row to length 1.
  bool normalize = false;
  /// Includes the W_r term.
  bool root_weight = true;
  /// Passes the sources through a linear map and a ReLU first.
  bool project = false;
  bool bias = true;
};

/// The GraphSAGE layer of Hamilton, Ying and Leskovec (2017):
///
///     x'_i = W_l aggr_{j → i} x_j + b + W_r x_i
class SAGEConv : public Conv {
 public:
  SAGEConv(InChannels in_channels, int64_t out_channels, const SAGEConvOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& /*edge_values*/) override;

  SAGEConvOptions options_;
  Linear* lin_ = nullptr;
  Linear* lin_l_ = nullptr;
  Linear* lin_r_ = nullptr;
};

}  // namespace edgefuse
