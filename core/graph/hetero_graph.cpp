#include <cmath>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/hetero_graph.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>

namespace edgefuse {

std::string to_string(const EdgeType& type) {
  return type.source + ':' + type.relation + ':' + type.target;
}

std::optional<EdgeType> detail::edge_type_named(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ":");
  if (parts.size() != 3) return std::nullopt;
  return EdgeType{std::string(parts[0]), std::string(parts[1]), std::string(parts[2])};
}

EdgeType detail::reverse_of(const EdgeType& type) {
  const std::string prefix = "rev_", &name = type.relation;
  return {type.target, name.starts_with(prefix) ? name.substr(prefix.size()) : prefix + name,
          type.source};
}

HeteroGraph::HeteroGraph(const HeteroEdgeValues& edge_index,
                         const std::map<std::string, Size>& num_nodes) {
  for (const auto& entry : edge_index) {
    const EdgeType& type = entry.first;
    relations_[type] = detail::concerning("the edges " + to_string(type), [&] {
      for (const std::string& end : {type.source, type.target}) {
        if (!num_nodes.contains(end))
          fail("the number of {} nodes is not given", detail::in_quotes(end));
      }
      const Size &sources = num_nodes.at(type.source), &targets = num_nodes.at(type.target);
      return type.source == type.target ? Graph(entry.second, sources)
                                        : Graph(entry.second, sources, targets);
    });
  }
}

HeteroGraph::HeteroGraph(std::map<EdgeType, Graph> relations) : relations_(std::move(relations)) {
  std::map<std::string, Size> counts;
  for (const auto& [type, graph] : relations_) {
    for (const auto& [name, count] : {std::pair{type.source, graph.sources().segment_rows()},
                                      {type.target, graph.targets().segment_rows()}}) {
      // Counts that vary are checked where features meet them.
      const Size& first = counts.try_emplace(name, count).first->second;
      if (!first.varies() && !count.varies() && first != count)
        fail("the edges {} have {} nodes of the type {}, but others have {}", to_string(type),
             count.fixed(), detail::in_quotes(name), first.fixed());
    }
  }
}

const Graph& HeteroGraph::operator[](const EdgeType& type) const {
  if (relations_.contains(type)) return relations_.at(type);
  std::vector<std::string> names;
  for (const EdgeType& known : edge_types()) names.push_back(to_string(known));
  fail("the graph has no edges of the type {}, but only {}", to_string(type),
       detail::comma_separated(names));
}

std::vector<EdgeType> HeteroGraph::edge_types() const {
  std::vector<EdgeType> types;
  types.reserve(relations_.size());
  for (const auto& [type, graph] : relations_) types.push_back(type);
  return types;
}

HeteroGraph HeteroGraph::with_reverses() const {
  HeteroGraph both = *this;
  for (const auto& [type, graph] : relations_) {
    const EdgeType reverse = detail::reverse_of(type);
    if (relations_.contains(reverse)) continue;
    const Tensor ends = stack({graph.targets().index(), graph.sources().index()});
    const Size &sources = graph.sources().segment_rows(), &targets = graph.targets().segment_rows();
    both.relations_[reverse] =
        graph.bipartite() ? Graph(ends, targets, sources) : Graph(ends, sources);
  }
  return both;
}

HeteroGraph HeteroGraph::to(Device device) const {
  HeteroGraph moved = *this;
  for (auto& [type, graph] : moved.relations_) graph = graph.to(device);
  return moved;
}

HeteroEdgeValues HeteroGraph::softmax(const HeteroEdgeValues& scores) const {
  HeteroFeatures peaks, totals;
  for (const auto& [type, score] : scores) {
    const Graph& graph = (*this)[type];
    // With no edges of this type, a node's maximum is 0, which may be far above its scores.
    Tensor has_edges = degree(graph.targets(), DType::Int32) > 0;
    while (has_edges.dim() < score.dim()) has_edges = has_edges.unsqueeze(-1);
    const Tensor own = where(has_edges, graph.max(score.detach()), -INFINITY);
    Tensor& peak = peaks[type.target];
    peak = peak.defined() ? maximum(peak, own) : own;
  }
  for (auto& [type, peak] : peaks) peak = where(peak > -INFINITY, peak, 0);

  HeteroEdgeValues weights;
  for (const auto& [type, score] : scores) {
    const Graph& graph = relations_.at(type);
    const Tensor own = graph.sum(weights[type] = exp(score - graph.dst(peaks[type.target])));
    Tensor& total = totals[type.target];
    total = total.defined() ? total + own : own;
  }
  for (auto& [type, total] : totals) total = where(eq(total, 0), 1, total);
  for (auto& [type, weight] : weights)
    weight = weight / relations_.at(type).dst(totals[type.target]);
  return weights;
}

}  // namespace edgefuse
