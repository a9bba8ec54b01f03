#pragma once

#include <memory>

#include <edgefuse/core/module/module.h>
#include <edgefuse/layers/conv/node_features.h>

namespace edgefuse {

struct PointNetConvOptions {
  /// Gives each node exactly one. Turn it off for a bipartite graph.
  bool add_self_loops = true;
  Aggregation aggr = Aggregation::Max;
};

/// The layer of PointNet++ (Qi et al., 2017), in which either network may be left out:
///
///     x'_i = global_nn(max_{j → i} local_nn(x_j ‖ p_j − p_i))
class PointNetConv : public Module {
 public:
  explicit PointNetConv(std::unique_ptr<Module> local_nn = nullptr,
                        std::unique_ptr<Module> global_nn = nullptr,
                        const PointNetConvOptions& options = {});

  /// `x` has the sources' features, and may be undefined. `pos` is {sources, targets} for a
  /// bipartite graph.
  Tensor operator()(const Tensor& x, const NodeFeatures& pos, const Graph& graph);

 private:
  PointNetConvOptions options_;
  Module *local_nn_, *global_nn_;
};

}  // namespace edgefuse
