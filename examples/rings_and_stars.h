#pragma once

#include <vector>

#include <edgefuse/edgefuse.h>

namespace ef = edgefuse;

/// Small graphs of two classes, which only their edges tell apart.
inline ef::Dataset rings_and_stars(int64_t graphs) {
  std::vector<int64_t> ends, owners, labels;
  for (int64_t graph = 0; graph < graphs; ++graph) {
    const int64_t first = std::ssize(owners), size = 5 + graph % 7;
    const bool is_ring = labels.emplace_back(graph % 2) == 0;
    for (int64_t node = 0; node < size; ++node)
      ends.insert(ends.end(), {first + node, is_ring ? first + (node + 1) % size : first});
    owners.resize(first + size, graph);
  }
  const int64_t nodes = std::ssize(owners);
  return {.name = "rings and stars",
          .x = ef::ones({nodes, 1}),
          .graph = ef::to_undirected(ef::Graph(ef::tensor(ends, {nodes, 2}).transpose(), nodes)),
          .batch = {ef::tensor(owners), graphs},
          .graph_y = ef::tensor(labels)};
}
