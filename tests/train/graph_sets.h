#pragma once

#include <edgefuse/core/creation.h>
#include <edgefuse/datasets/transforms.h>

namespace edgefuse::testing {

/// Graphs of 4 to 9 nodes, in turn rings (class 0) and stars, with no split.
inline Dataset rings_and_stars(int64_t graphs) {
  std::vector<int64_t> ends, owners, labels;
  for (int64_t graph = 0; graph < graphs; ++graph) {
    const int64_t first = std::ssize(owners), size = 4 + graph / 2 % 6;
    labels.push_back(graph % 2);
    owners.resize(first + size, graph);
    for (int64_t node = 0; node < size; ++node) {
      ends.push_back(first + node);
      ends.push_back(first + (graph % 2 == 0 ? (node + 1) % size : 0));
    }
  }
  const int64_t nodes = std::ssize(owners);
  const Tensor none = empty({0}, {.dtype = DType::Int64});
  return to_undirected({.name = "shapes",
                        .x = ones({nodes, 1}),
                        .graph = Graph(tensor(ends, {nodes, 2}).transpose(), nodes),
                        .train = none,
                        .val = none,
                        .test = none,
                        .edge_attr = ones({nodes, 2}),
                        .batch = {tensor(owners), graphs},
                        .graph_y = tensor(labels)});
}

}  // namespace edgefuse::testing
