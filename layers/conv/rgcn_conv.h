#pragma once

#include <edgefuse/layers/conv/conv.h>

namespace edgefuse {

struct RGCNConvOptions {
  /// If not 0, each W_r is a learned mix of so many shared matrices.
  int64_t num_bases = 0;
  /// If not 0, each W_r is block-diagonal, with so many blocks.
  int64_t num_blocks = 0;
  /// Among a node's in-edges of one type: the mean or the sum.
  Aggregation aggr = Aggregation::Mean;
  /// Includes the W_root term.
  bool root_weight = true;
  bool bias = true;
};

/// The relational layer of Schlichtkrull et al. (2018), for edges that each have a type r:
///
///     x'_i = x_i W_root + Σ_r Σ_{j →r i} x_j W_r / c_ir + b
///
/// where c_ir counts the in-edges of that type, or for a sum is 1.
class RGCNConv : public Conv {
 public:
  RGCNConv(InChannels in_channels, int64_t out_channels, int64_t num_relations,
           const RGCNConvOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_type) override;
  /// [relations, inputs, outputs].
  Tensor matrices() const;

  int64_t num_relations_;
  RGCNConvOptions options_;
  Tensor weight_, comp_, root_, bias_;
};

}  // namespace edgefuse
