#include <algorithm>
#include <set>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/sampling/hetero_sampler.h>
#include <edgefuse/sampling/neighbors/neighborhoods.h>

namespace edgefuse {
namespace {

template <class Map>
typename Map::mapped_type entry_or(const Map& map, const typename Map::key_type& key,
                                   const typename Map::mapped_type& otherwise = {}) {
  return map.contains(key) ? map.at(key) : otherwise;
}

// Without times, the reverse of a later edge would be drawn.
Tensor edge_times_of(const EdgeType& type, const HeteroEdgeValues& times) {
  return entry_or(times, type, entry_or(times, detail::reverse_of(type)));
}

}  // namespace

HeteroSampler::HeteroSampler(const HeteroGraph& graph, const HeteroNeighborOptions& options)
    : edge_types_(graph.edge_types()) {
  if (edge_types_.empty()) fail("HeteroSampler: the graph has no type of edge");
  std::set<std::string> ends;
  for (const EdgeType& type : edge_types_) ends.insert({type.source, type.target});
  node_types_.assign(ends.begin(), ends.end());
  // A misspelt type throws.
  for (const auto& [type, fanout] : options.fanouts) graph[type];
  for (const HeteroEdgeValues* values : {&options.weights, &options.edge_times}) {
    for (const auto& [type, given] : *values) graph[type];
  }

  detail::SamplePlan plan{.replace = options.replace,
                          .is_by_time = !options.edge_times.empty() || !options.node_times.empty(),
                          .latest = options.latest};
  for (const EdgeType& type : edge_types_) {
    const auto sorted = detail::concerning("the edges " + to_string(type), [&] {
      return std::make_shared<detail::SortedEdges>(graph[type], entry_or(options.weights, type),
                                                   edge_times_of(type, options.edge_times),
                                                   entry_or(options.node_times, type.source));
    });
    plan.relations.push_back({sorted, entry_or(options.fanouts, type, options.fanout),
                              number_of(type.source), number_of(type.target)});
  }
  for (const auto& [type, times] : options.node_times) {
    const int64_t count = plan.node_counts()[number_of(type)];
    if (times.shape() != Shape{count})
      fail("HeteroSampler: expected a time for each of {} nodes of the type {}, got {}", count,
           detail::in_quotes(type), to_string(times.shape()));
    plan.node_times[number_of(type)] = times;
  }
  neighborhoods_ = std::make_shared<detail::Neighborhoods>(plan, options.seed);
}

int HeteroSampler::number_of(const std::string& type) const {
  const auto found = std::ranges::find(node_types_, type);
  if (found == node_types_.end())
    fail("HeteroSampler: there is no type of node {}, but only {}", detail::in_quotes(type),
         detail::comma_separated(node_types_));
  return static_cast<int>(found - node_types_.begin());
}

HeteroBatch HeteroSampler::sample(const std::string& type, const Seeds& seeds,
                                  std::optional<uint64_t> batch) const {
  if (seeds.partners.defined()) fail("HeteroSampler: seeds with partners are for sample_pairs()");
  return sample_ends({number_of(type)}, seeds, batch);
}

HeteroBatch HeteroSampler::sample_pairs(const EdgeType& type, const Seeds& seeds,
                                        std::optional<uint64_t> batch) const {
  if (!seeds.partners.defined()) fail("HeteroSampler: sample_pairs() needs Seeds::partners");
  return sample_ends({number_of(type.source), number_of(type.target)}, seeds, batch);
}

HeteroBatch HeteroSampler::sample_ends(const std::vector<int>& types, const Seeds& seeds,
                                       std::optional<uint64_t> batch) const {
  const detail::DrawnBatch drawn = neighborhoods_->sample(types, seeds, batch);
  HeteroBatch result{.seeds = drawn.seeds, .partners = drawn.partners};
  for (size_t i = 0; i < node_types_.size(); ++i) {
    result.nodes[node_types_[i]] = drawn.nodes[i];
    if (drawn.trees[i].defined()) result.trees[node_types_[i]] = drawn.trees[i];
  }
  std::map<EdgeType, Graph> relations;
  for (size_t i = 0; i < edge_types_.size(); ++i) {
    relations.emplace(edge_types_[i], drawn.graphs[i]);
    result.edges[edge_types_[i]] = drawn.edges[i];
  }
  result.graph = HeteroGraph(std::move(relations));
  return result;
}

HeteroFeatures HeteroBatch::rows_of(const HeteroFeatures& x) const {
  HeteroFeatures rows;
  for (const auto& [type, values] : x) {
    if (!nodes.contains(type))
      fail("HeteroBatch: there is no type of node {}", detail::in_quotes(type));
    rows[type] = values.rows(nodes.at(type));
  }
  return rows;
}

}  // namespace edgefuse
