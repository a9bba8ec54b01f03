#pragma once

#include <memory>

#include <edgefuse/layers/conv/conv.h>

namespace edgefuse {

struct EdgeConvOptions {
  Aggregation aggr = Aggregation::Max;
};

/// The layer of Wang et al. (2019) for point clouds:
///
///     x'_i = aggr_{j → i} nn(x_i ‖ x_j − x_i)
class EdgeConv : public Conv {
 public:
  /// `nn` takes twice as many channels as x has.
  explicit EdgeConv(std::unique_ptr<Module> nn, const EdgeConvOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& /*edge_values*/) override;

  Aggregation aggr_;
  Module& nn_;
};

}  // namespace edgefuse
