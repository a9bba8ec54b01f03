#pragma once

#include <edgefuse/layers/conv/conv.h>
#include <edgefuse/layers/sequences/recurrent.h>

namespace edgefuse {

struct GatedGraphConvOptions {
  Aggregation aggr = Aggregation::Sum;
  /// In the GRU.
  bool bias = true;
};

/// The gated layer of Li et al. (2016). From h = x, padded with zeros, each round l computes
///
///     h_i ← GRU(aggr_{j → i} w_ji h_j W_l, h_i)
class GatedGraphConv : public Conv {
 public:
  /// `num_layers` counts the rounds. x may have at most `out_channels` features.
  GatedGraphConv(int64_t out_channels, int64_t num_layers,
                 const GatedGraphConvOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& weight) override;

  Aggregation aggr_;
  GRUCell& rnn_;
  Tensor weight_;
};

}  // namespace edgefuse
