#pragma once

#include <mutex>

#include <edgefuse/core/graph/graph.h>

namespace edgefuse::detail {

/// A graph's edges by target, on its device. Those of one target lie at neighbouring places.
class SortedEdges {
 public:
  /// An edge that weighs 0 is left out. An edge is no earlier than its source, and with times, each
  /// target's edges go from the earliest.
  explicit SortedEdges(const Graph& graph, const Tensor& weights = {},
                       const Tensor& edge_times = {}, const Tensor& source_times = {});

  int64_t nodes() const { return starts.numel() - 1; }
  Device device() const { return starts.device(); }
  /// For each place, which edge it is. Made on demand, since it is as large as `sources`.
  Tensor numbers() const;

  Tensor starts, sources;
  /// With weights: for each place, the sum up to it among its target's edges. They are scaled to
  /// integers, so that draws are exact, and alike on every device.
  Tensor totals;
  Tensor times;  ///< For each place, as float64; −∞ for an edge with none.
  int64_t num_sources = 0, largest_degree = 0;
  bool is_bipartite = false, has_loops = false;

 private:
  Tensor targets_;
  mutable Tensor numbers_;
  mutable std::mutex numbers_mutex_;
};

}  // namespace edgefuse::detail
