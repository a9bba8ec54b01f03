#include <utility>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/sampling/graph_batcher.h>
#include <edgefuse/sampling/subgraph.h>

namespace edgefuse {

GraphBatcher::GraphBatcher(Dataset data) : data_(std::move(data)) {
  if (!data_.batch.defined()) fail("{} is one graph, so it has no batches of graphs", data_.name);
  const auto graphs = data_.batch.index().to_vector<int32_t>();
  if (std::ssize(graphs) != data_.graph.num_nodes())
    fail("{} has {} nodes, but its batch has {}", data_.name, data_.graph.num_nodes(),
         graphs.size());
  std::vector<int32_t> places(graphs.size());
  for (std::vector<int32_t>& nodes :
       detail::nodes_of_each_graph(graphs, data_.batch.num_graphs())) {
    for (int32_t place = 0; place < std::ssize(nodes); ++place) places[nodes[place]] = place;
    members_.push_back({.nodes = std::move(nodes)});
  }
  const auto [sources, targets] = detail::EdgeList::of(data_.graph);
  for (int32_t edge = 0; edge < std::ssize(sources); ++edge) {
    const int32_t graph = graphs[targets[edge]];
    if (graphs[sources[edge]] != graph)
      fail("edge {} of {} joins the graphs {} and {}", edge, data_.name, graphs[sources[edge]],
           graph);
    members_[graph].edges.push_back(edge);
    members_[graph].sources.push_back(places[sources[edge]]);
    members_[graph].targets.push_back(places[targets[edge]]);
  }
}

Dataset GraphBatcher::take(const Tensor& graphs) const {
  const Relation chosen(graphs.to(Device::cpu()), std::ssize(members_),
                        "GraphBatcher: the graph at position {position}");
  std::vector<int32_t> nodes, edges, owners;
  detail::EdgeList ends;
  int32_t place = 0;
  for (const int32_t graph : chosen.index().to_vector<int32_t>()) {
    const Member& member = members_[graph];
    const auto first = static_cast<int32_t>(nodes.size());
    for (size_t i = 0; i < member.edges.size(); ++i)
      ends.add(first + member.sources[i], first + member.targets[i]);
    nodes.insert(nodes.end(), member.nodes.begin(), member.nodes.end());
    edges.insert(edges.end(), member.edges.begin(), member.edges.end());
    owners.resize(nodes.size(), place++);
  }
  Dataset batch =
      select(data_, {std::move(ends).into_graph(std::ssize(nodes)), tensor(nodes), tensor(edges)});
  batch.batch = Membership(tensor(owners), place).to(data_.device());
  if (data_.graph_y.defined()) batch.graph_y = data_.graph_y.rows(graphs.to(data_.device()));
  return batch;
}

}  // namespace edgefuse
