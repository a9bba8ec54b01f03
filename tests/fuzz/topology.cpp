#include "fuzz/topology.h"

#include <fmt/ranges.h>

#include <edgefuse/core/creation.h>

namespace edgefuse::fuzz {
namespace {

struct Range {
  int64_t least;
  int64_t most;
};

struct Scale {
  Range nodes;
  Range edges;
};

Scale random_scale(Dice& dice) {
  const int64_t roll = dice.below(100);
  if (roll < 2) return {.nodes = {0, 0}, .edges = {0, 0}};
  if (roll < 7) return {.nodes = {1, 9}, .edges = {0, 0}};
  if (roll < 12) return {.nodes = {1, 1}, .edges = {1, 4}};
  if (roll < 18) return {.nodes = {2, 9}, .edges = {300, 700}};
  if (roll < 26) return {.nodes = {257, 320}, .edges = {200, 900}};
  // Counts that equal each other, or a width, tempt the compiler to confuse them.
  if (roll < 45) return {.nodes = {2, 8}, .edges = {1, 8}};
  return {.nodes = {3, 20}, .edges = {8, 60}};
}

int64_t random_node(Dice& dice, int64_t nodes, bool has_hub) {
  return has_hub && dice.percent(60) ? nodes / 2 : dice.below(nodes);
}

}  // namespace

Topology random_topology(Dice& dice, bool bipartite) {
  const auto [nodes, edges] = random_scale(dice);
  Topology topology;
  topology.bipartite = bipartite;
  topology.targets = dice.between(nodes.least, nodes.most);
  topology.sources = bipartite ? dice.between(nodes.least, nodes.most) : topology.targets;

  const bool source_hub = dice.percent(25);
  const bool target_hub = dice.percent(25);
  for (int64_t left = dice.between(edges.least, edges.most); left > 0; --left) {
    Edge edge{random_node(dice, topology.sources, source_hub),
              random_node(dice, topology.targets, target_hub)};
    if (!bipartite && dice.percent(5)) edge.source = edge.target;
    if (!topology.edges.empty() && dice.percent(5)) edge = dice.pick(topology.edges);
    topology.edges.push_back(edge);
  }
  for (int64_t left = dice.between(0, 2 * topology.targets); left > 0; --left) {
    topology.picked.push_back(dice.below(topology.targets));
  }
  return topology;
}

Graph make_graph(const Topology& topology, Device device) {
  std::vector<int64_t> endpoints;
  endpoints.reserve(2 * topology.edges.size());
  for (const Edge& edge : topology.edges) endpoints.push_back(edge.source);
  for (const Edge& edge : topology.edges) endpoints.push_back(edge.target);
  const Tensor edge_index = tensor(endpoints, {2, std::ssize(topology.edges)}).to(device);
  if (topology.bipartite) return {edge_index, topology.sources, topology.targets};
  return {edge_index, topology.targets};
}

Tensor make_picked(const Topology& topology, Device device) {
  return tensor(topology.picked).to(device);
}

std::string to_string(const Topology& topology) {
  std::string text = fmt::format("{} nodes", topology.targets);
  if (topology.bipartite) {
    text = fmt::format("{} sources, {} targets", topology.sources, topology.targets);
  }
  text += fmt::format(", {} edges {{", topology.edges.size());
  for (const Edge& edge : topology.edges) text += fmt::format(" {}>{}", edge.source, edge.target);
  return text + fmt::format(" }}, picked {{{}}}", fmt::join(topology.picked, ", "));
}

}  // namespace edgefuse::fuzz
