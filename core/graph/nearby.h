#pragma once

// Graphs of points, [points, coordinates], by Euclidean distance. They are found by cell lists on
// the points' device, and compile. Edges lead from a point's neighbours to it, point by point, and
// stay within each graph of a batch.

#include <array>

#include <edgefuse/core/graph/membership.h>

namespace edgefuse {

/// With the names of PyG and ASE.
struct NearbyOptions {
  /// Which cloud each point is in. By default all are in one.
  Membership batch;
  /// Lets a point be its own neighbour. Its periodic images always may be.
  bool loop = false;
  /// Keeps only so many of the nearest. By default all are kept.
  int64_t max_num_neighbors = INT64_MAX;
  /// Makes space periodic: [3, 3] or [graphs, 3, 3], with a lattice vector in each row. It may be
  /// triclinic, and smaller than the cutoff. Points may lie outside it. A row of zeros is an open
  /// axis.
  Tensor cell;
  /// Which of those rows are periodic.
  std::array<bool, 3> pbc{true, true, true};
  /// In a compiled function, memory is planned for this many neighbours a point, on average. More
  /// may be an error, and never a list that is cut short.
  int64_t capacity = 100;
};

struct NeighborList {
  /// Two points have an edge for each periodic image that is near enough.
  Graph graph;
  /// [edges, 3], int32: by how many of each lattice vector the source is moved.
  Tensor shifts;
  /// From each target to its moved source. It has gradients by the points and the cell.
  Tensor vectors;
};

/// Gives each point edges from those closer than `cutoff`. They are in no order of distance, unless
/// max_num_neighbors is set. With that, the cutoff may be INFINITY.
NeighborList neighbor_list(const Tensor& points, double cutoff, const NearbyOptions& options = {});
/// Gives each point edges from those closer than `radius`, the nearest first.
Graph radius_graph(const Tensor& points, double radius, const NearbyOptions& options = {});
/// Gives each point edges from its `k` nearest in their order, or from all if there are fewer.
Graph knn_graph(const Tensor& points, int64_t k, const NearbyOptions& options = {});

namespace detail {

struct NeighborSearch {
  double radius = 0;
  int64_t most = 0;  ///< If not 0, so many of the nearest, in their order.
  bool loop = false;
  Size room;  ///< For all edges. Eager mode takes no more than it needs.
  std::string if_full;
  int64_t most_edges = INT32_MAX - 1;  ///< In eager mode.
};

/// The sources, targets and shifts of prim::kNeighbors. It checks the types of its inputs.
std::vector<Tensor> find_neighbors(const Tensor& points, const Tensor& cells,
                                   const std::optional<Relation>& batch,
                                   const NeighborSearch& search);

}  // namespace detail
}  // namespace edgefuse
