#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/sampling/in_edges.h>
#include <edgefuse/sampling/numbering.h>
#include <edgefuse/sampling/subgraph.h>

namespace edgefuse {

Subgraph detail::induce(const InEdges& whole, const std::vector<int32_t>& seeds, int hops) {
  Numbering numbering(whole.nodes());
  for (const int32_t seed : seeds) numbering.add(seed);
  const std::vector<int32_t>& nodes = numbering.nodes();
  for (size_t next = 0; hops > 0 && next < nodes.size(); --hops) {
    for (const size_t end = nodes.size(); next < end; ++next) {
      const int32_t node = nodes[next];
      for (int32_t place = whole.starts[node]; place < whole.starts[node + 1]; ++place)
        numbering.add(whole.sources[place]);
    }
  }
  EdgeList kept;
  std::vector<int32_t> edges;
  for (const int32_t node : nodes) {
    for (int32_t place = whole.starts[node]; place < whole.starts[node + 1]; ++place) {
      const int32_t source = numbering.find(whole.sources[place]);
      if (source == Numbering::kNone) continue;
      kept.add(source, numbering.find(node));
      edges.push_back(whole.numbers[place]);
    }
  }
  return {std::move(kept).into_graph(std::ssize(nodes)), tensor(nodes), tensor(edges)};
}

Subgraph induced_subgraph(const Graph& graph, const Tensor& nodes) {
  return k_hop_subgraph(graph, nodes, 0);
}

Subgraph k_hop_subgraph(const Graph& graph, const Tensor& seeds, int hops) {
  if (hops < 0) fail("k_hop_subgraph: there cannot be {} hops", hops);
  const detail::InEdges whole(graph);
  return detail::induce(whole, detail::checked_nodes(seeds, whole.nodes(), "node"), hops);
}

Dataset select(const Dataset& data, const Subgraph& part) {
  const Device device = data.device();

  const auto rows_of = [&](const Tensor& values, const Tensor& rows) {
    return values.defined() ? values.rows(rows.to(values.device())).to(device) : Tensor();
  };
  const Tensor none = empty({0}, {DType::Int64, device});
  const bool is_link = data.task == Task::Link;
  return {.name = data.name,
          .x = rows_of(data.x, part.nodes),
          .graph = part.graph.to(device),
          .y = is_link ? Tensor() : rows_of(data.y, part.nodes),
          .train = none,
          .val = none,
          .test = none,
          .task = is_link ? Dataset().task : data.task,
          .edge_weight = rows_of(data.edge_weight, part.edges),
          .edge_attr = rows_of(data.edge_attr, part.edges),
          .class_names = data.class_names,
          .node_time = rows_of(data.node_time, part.nodes),
          .edge_time = rows_of(data.edge_time, part.edges)};
}

}  // namespace edgefuse
