#pragma once

#include <cstdint>
#include <vector>

#include <edgefuse/core/graph/graph.h>
#include <edgefuse/core/kernels/scalar_math.h>
#include <edgefuse/datasets/detail/random_stream.h>
#include <edgefuse/sampling/subgraph.h>

namespace edgefuse::detail {

/// A graph's edges on the host, by target. Those of one target lie at neighbouring places.
struct InEdges {
  explicit InEdges(const Graph& graph);

  int64_t nodes() const { return std::ssize(starts) - 1; }
  int32_t degree(int32_t node) const { return starts[node + 1] - starts[node]; }

  std::vector<int32_t> starts;
  std::vector<int32_t> sources, numbers;  ///< For each place: its source, and which edge it is.
};

/// k_hop_subgraph() for a caller that keeps the sorted edges, and has checked the seeds.
Subgraph induce(const InEdges& whole, const std::vector<int32_t>& seeds, int hops);

/// A vector of nodes, on the host. Throws, naming `what`, for one that the graph does not have.
std::vector<int32_t> checked_nodes(const Tensor& nodes, int64_t count, const char* what);

/// The draws for one item of one batch. They depend on nothing else, so neither on threads.
inline RandomStream stream_for(uint64_t seed, uint64_t batch, uint64_t item) {
  return RandomStream(math::random_key(math::random_key(math::random_key(seed) + batch) + item));
}

}  // namespace edgefuse::detail
