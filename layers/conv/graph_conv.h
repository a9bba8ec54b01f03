#pragma once

#include <edgefuse/layers/conv/conv.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

struct GraphConvOptions {
  Aggregation aggr = Aggregation::Sum;
  bool bias = true;
};

/// The layer of Morris et al. (2019):
///
///     x'_i = W_root x_i + W_rel aggr_{j → i} w_ji x_j + b
class GraphConv : public Conv {
 public:
  GraphConv(InChannels in_channels, int64_t out_channels, const GraphConvOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& weight) override;

  Aggregation aggr_;
  Linear &lin_rel_, &lin_root_;
};

}  // namespace edgefuse
