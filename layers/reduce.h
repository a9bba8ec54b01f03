#pragma once

#include <edgefuse/core/graph.h>

namespace edgefuse::detail {

/// graph.sum, mean, max or min, chosen at run time.
inline Tensor reduce(const Graph& graph, const Tensor& messages, Aggregation aggregation) {
  if (aggregation == Aggregation::Sum) return graph.sum(messages);
  if (aggregation == Aggregation::Mean) return graph.mean(messages);
  return aggregation == Aggregation::Max ? graph.max(messages) : graph.min(messages);
}

}  // namespace edgefuse::detail
