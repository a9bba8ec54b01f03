#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/typed/hetero_conv.h>

namespace edgefuse {
namespace {

Tensor reduced(const std::vector<Tensor>& parts, Aggregation aggr) {
  Tensor result = parts.front();
  for (size_t i = 1; i < parts.size(); ++i) {
    if (parts[i].size(-1) != result.size(-1))
      fail("they give {} and {} features", result.size(-1), parts[i].size(-1));
    result = aggr == Aggregation::Max   ? where(parts[i] > result, parts[i], result)
             : aggr == Aggregation::Min ? where(parts[i] < result, parts[i], result)
                                        : result + parts[i];
  }
  return aggr == Aggregation::Mean ? result / std::ssize(parts) : result;
}

}  // namespace

const Tensor& detail::features_of(const char* layer, const HeteroFeatures& x,
                                  const std::string& type) {
  if (!x.contains(type))
    fail("{}: there are no features for the nodes of the type {}", layer, in_quotes(type));
  return x.at(type);
}

HeteroFeatures detail::convolve(const ConvByType& convs, Aggregation aggr, const HeteroFeatures& x,
                                const HeteroGraph& graph, const HeteroEdgeValues& edge_values) {
  for (const auto& [type, values] : edge_values) {
    if (!convs.contains(type))
      fail("HeteroConv: no layer reads the values of the edges {}", to_string(type));
  }
  std::map<std::string, std::vector<Tensor>> parts;
  for (const auto& entry : convs) {
    const EdgeType& type = entry.first;
    if (!graph.relations().contains(type)) continue;
    const Tensor& sources = features_of("HeteroConv", x, type.source);
    const NodeFeatures ends =
        type.source == type.target
            ? NodeFeatures(sources)
            : NodeFeatures(sources, x.contains(type.target) ? x.at(type.target) : Tensor());
    const Tensor values = edge_values.contains(type) ? edge_values.at(type) : Tensor();
    parts[type.target].push_back(concerning(
        "the edges " + to_string(type), [&] { return entry.second(ends, graph[type], values); }));
  }
  if (parts.empty()) fail("HeteroConv: the graph has none of its types of edges");
  HeteroFeatures out;
  for (const auto& entry : parts)
    out[entry.first] = concerning("the layers that lead to " + entry.first,
                                  [&] { return reduced(entry.second, aggr); });
  return out;
}

HeteroFeatures HeteroConv::operator()(const HeteroFeatures& x, const HeteroGraph& graph,
                                      const HeteroEdgeValues& edge_values) {
  const Scope scope(*this);
  return detail::convolve(convs_, aggr_, x, graph, edge_values);
}

}  // namespace edgefuse
