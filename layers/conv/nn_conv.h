#pragma once

#include <memory>

#include <edgefuse/layers/conv/conv.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

struct NNConvOptions {
  Aggregation aggr = Aggregation::Sum;
  /// Includes the W x_i term.
  bool root_weight = true;
  bool bias = true;
};

/// The edge network of Gilmer et al. (2017), in which `nn` makes a matrix of each edge's features:
///
///     x'_i = W x_i + aggr_{j → i} x_j nn(e_ji) + b
class NNConv : public Conv {
 public:
  /// `nn` gives in_channels · out_channels values.
  NNConv(InChannels in_channels, int64_t out_channels, std::unique_ptr<Module> nn,
         const NNConvOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) override;

  Shape matrix_;
  Aggregation aggr_;
  Module& nn_;
  Linear* lin_ = nullptr;
  Tensor bias_;
};

}  // namespace edgefuse
