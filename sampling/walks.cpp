#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/sampling/in_edges.h>
#include <edgefuse/sampling/walks.h>

namespace edgefuse {
namespace {

Graph reversed(const Graph& graph) {
  auto edges = detail::EdgeList::of(graph);
  std::swap(edges.sources, edges.targets);
  return std::move(edges).into_graph(graph.num_nodes());
}

}  // namespace

RandomWalker::RandomWalker(const Graph& graph, uint64_t seed)
    : reversed_(std::make_shared<detail::InEdges>(reversed(graph))), seed_(seed) {}

Tensor RandomWalker::walk(const Tensor& starts, int64_t steps, uint64_t batch) const {
  if (steps < 0 || steps >= INT32_MAX) fail("walk: there cannot be {} steps", steps);
  const std::vector<int32_t> firsts = detail::checked_nodes(starts, reversed_->nodes(), "start");
  Tensor walks = empty({std::ssize(firsts), 1 + steps}, {.dtype = DType::Int64});
  auto* next = walks.data_to_fill<int64_t>();
  for (size_t i = 0; i < firsts.size(); ++i) {
    detail::RandomStream random = detail::stream_for(seed_, batch, i);
    int32_t node = firsts[i];
    *next++ = node;
    for (int64_t step = 0; step < steps; ++step) {
      if (const int32_t degree = reversed_->degree(node); degree > 0)
        node = reversed_->sources[reversed_->starts[node] + random.below(degree)];
      *next++ = node;
    }
  }
  return walks;
}

SaintSampler::SaintSampler(const Graph& graph, const SaintOptions& options)
    : options_(options),
      walker_(graph, options.seed),
      whole_(std::make_shared<detail::InEdges>(graph)),
      node_norm_(ones({graph.num_nodes()})),
      edge_norm_(ones({graph.num_edges()})) {
  const int64_t nodes = graph.num_nodes();
  if (options.roots < 1 || options.coverage < 0 || options.coverage >= INT32_MAX || nodes == 0) {
    fail("SaintSampler: there cannot be {} roots and a coverage of {} on {} nodes", options.roots,
         options.coverage, nodes);
  }
  if (options.coverage == 0) return;
  std::vector<int32_t> node_counts(nodes), edge_counts(graph.num_edges());
  int64_t batches = 0;
  for (int64_t held = 0; held < options.coverage * nodes; ++batches) {
    const Subgraph part = draw(UINT64_MAX - batches);
    for (const int32_t node : part.nodes.to_vector<int32_t>()) ++node_counts[node];
    for (const int32_t edge : part.edges.to_vector<int32_t>()) ++edge_counts[edge];
    held += part.nodes.numel();
  }
  // What was never seen counts as seen once.
  const Tensor of_nodes = maximum(tensor(node_counts), 1);
  node_norm_ = static_cast<double>(batches) / static_cast<double>(nodes) / of_nodes;
  edge_norm_ = graph.to(Device::cpu()).dst(of_nodes) / maximum(tensor(edge_counts), 1);
}

Subgraph SaintSampler::draw(uint64_t batch) const {
  detail::RandomStream random = detail::stream_for(options_.seed, batch, UINT64_MAX);
  std::vector<int64_t> roots(options_.roots);
  for (int64_t& root : roots) root = random.below(whole_->nodes());
  return detail::induce(*whole_,
                        walker_.walk(tensor(roots), options_.steps, batch).to_vector<int32_t>(), 0);
}

SaintBatch SaintSampler::sample(uint64_t batch) const {
  const Subgraph part = draw(batch);
  return {part, node_norm_.rows(part.nodes), edge_norm_.rows(part.edges)};
}

}  // namespace edgefuse
