#include <mutex>

#include <metis.h>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/sampling/clusters.h>

namespace edgefuse {
namespace {

/// As METIS wants a graph: undirected, with no loops and no duplicates.
struct Links {
  explicit Links(const Graph& graph) {
    const Tensor& from = graph.sources().index();
    const Tensor& to = graph.targets().index();
    if (2 * graph.num_edges() >= INT32_MAX)
      fail("partition_graph: takes at most {} edges", INT32_MAX / 2);
    const detail::Adjacency both_ways(
        detail::graph_of_valid_edges(cat({from, to}), cat({to, from}), graph.num_nodes()));
    for (int32_t node = 0; node < both_ways.num_nodes(); ++node) {
      int32_t previous = -1;
      for (const int32_t other : both_ways.targets(node)) {
        if (other != node && other != previous) ends.push_back(other);
        previous = other;
      }
      starts.push_back(static_cast<idx_t>(ends.size()));
    }
  }

  std::vector<idx_t> starts{0}, ends;
};

}  // namespace

Tensor partition_graph(const Graph& graph, int64_t parts, uint64_t seed) {
  auto nodes = static_cast<idx_t>(graph.num_nodes());
  if (parts < 1 || parts > nodes)
    fail("partition_graph: {} nodes cannot make {} parts", nodes, parts);
  if (parts == 1) return zeros({nodes}, {DType::Int64, graph.device()});
  Links links(graph);
  idx_t options[METIS_NOPTIONS];
  METIS_SetDefaultOptions(options);
  options[METIS_OPTION_SEED] = static_cast<idx_t>(seed % INT32_MAX);
  auto count = static_cast<idx_t>(parts);
  idx_t constraints = 1, edges_cut = 0;
  std::vector<idx_t> part_of(nodes);

  static std::mutex mutex;  // Its random numbers are the process's.
  const std::scoped_lock lock(mutex);
  const int status = METIS_PartGraphKway(&nodes, &constraints, links.starts.data(),
                                         links.ends.data(), nullptr, nullptr, nullptr, &count,
                                         nullptr, nullptr, options, &edges_cut, part_of.data());
  if (status == METIS_ERROR_MEMORY) throw OutOfMemory("partition_graph: METIS ran out of memory");
  if (status != METIS_OK) fail("partition_graph: METIS failed, with the status {}", status);
  return tensor(part_of).to(DType::Int64).to(graph.device());
}

}  // namespace edgefuse
