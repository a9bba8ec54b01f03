#pragma once

// Degrees stand in for features where there are none.

#include <edgefuse/datasets/dataset.h>

namespace edgefuse::detail {

/// log(1 + degree), in and out, on the CPU. Normalised if the data's `preprocessing` says so.
Tensor degree_features(const Graph& graph, const LoadOptions& preprocessing);

/// What data.x becomes with another graph: that one's degrees if it holds those of data.graph.
Tensor features_with_graph(const Dataset& data, const Graph& graph);

}  // namespace edgefuse::detail
