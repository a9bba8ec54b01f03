#pragma once

#include <string>
#include <vector>

#include <edgefuse/core/graph/graph.h>

#include "fuzz/dice.h"

namespace edgefuse::fuzz {

struct Edge {
  int64_t source = 0;
  int64_t target = 0;
};

/// A graph as plain data, with the target nodes that `rows()` picks from it.
struct Topology {
  bool bipartite = false;
  int64_t sources = 0;
  int64_t targets = 0;
  std::vector<Edge> edges;
  std::vector<int64_t> picked;
};

/// Mostly small, with isolated nodes, duplicates and self loops. Now and then it has no nodes, one
/// node, no edges, hubs, or more rows than one block or one chunk of a sum holds.
Topology random_topology(Dice& dice, bool bipartite);

Graph make_graph(const Topology& topology, Device device);
Tensor make_picked(const Topology& topology, Device device);

std::string to_string(const Topology& topology);

}  // namespace edgefuse::fuzz
