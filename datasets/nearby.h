#pragma once

// Graphs of points, [points, coordinates], by Euclidean distance. They are built on the host, and
// so cannot be compiled. Edges lead from a point's neighbours to it, the nearest first, and stay
// within each graph of a batch.

#include <edgefuse/core/graph/membership.h>

namespace edgefuse {

/// With the defaults of PyG's functions of the same names.
struct NearbyOptions {
  /// Which cloud each point is in. By default all are in one.
  Membership batch;
  /// Lets a point be its own neighbour.
  bool loop = false;
  /// For radius_graph: so many of the nearest, at most.
  int64_t max_num_neighbors = 32;
};

/// Gives each point edges from its `k` nearest, or from all if there are fewer.
Graph knn_graph(const Tensor& points, int64_t k, const NearbyOptions& options = {});
/// Gives each point edges from those closer than `radius`.
Graph radius_graph(const Tensor& points, double radius, const NearbyOptions& options = {});

}  // namespace edgefuse
