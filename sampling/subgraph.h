#pragma once

#include <edgefuse/datasets/dataset.h>

namespace edgefuse {

namespace detail {
struct InEdges;
}

/// Part of a graph, with its nodes numbered from 0.
struct Subgraph {
  Graph graph;  ///< On the CPU, except from a NeighborSampler of a graph on the GPU.
  /// For each of its nodes and edges, which that is in the whole graph. Int32.
  Tensor nodes, edges;
};

/// These nodes, each once and in the order that they first come, and all the edges among them.
Subgraph induced_subgraph(const Graph& graph, const Tensor& nodes);

/// The same for the `seeds`, and then every node that reaches one within `hops` edges.
Subgraph k_hop_subgraph(const Graph& graph, const Tensor& seeds, int hops);

/// The features, labels and edge values of a part of `data`, on its device, with empty splits.
/// A link task's labels are of pairs, so its parts have none, and are no link task.
Dataset select(const Dataset& data, const Subgraph& part);

}  // namespace edgefuse
