#pragma once

#include <edgefuse/layers/models/models.h>

namespace edgefuse {

/// The recommender of He et al. (2020): a learned row for each node, and the mean of that and of
/// what each of `num_layers` LGConvs makes of it. Every edge counts in both directions.
///
/// Its features are [nodes, 1]: which row each node has, or −1 for a node that is new, and begins
/// as zeros. with_id_features() makes those. If they are undefined, node i has row i.
class LightGCN : public ConvStack {
 public:
  LightGCN(int64_t num_nodes, int64_t embedding_dim, int64_t num_layers)
      : ConvStack(Architecture::LightGCN, 1, embedding_dim,
                  {.layers = num_layers, .dropout = 0, .embeddings = num_nodes}) {}
};

namespace detail {

/// Throws if any is set that LightGCN does not have.
void check_light_gcn_options(int64_t in_channels, const ModelOptions& options);

/// `alpha` weighs the rows of `table`, and then each layer's result.
Tensor light_gcn(const Tensor& table, const Tensor& alpha, const Tensor& x, const Graph& graph);

}  // namespace detail

}  // namespace edgefuse
