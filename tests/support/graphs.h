#pragma once

#include <algorithm>
#include <set>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/graph/graph.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>

namespace edgefuse::testing {

inline Tensor edge_index_of(std::vector<int64_t> sources, const std::vector<int64_t>& targets) {
  sources.insert(sources.end(), targets.begin(), targets.end());
  return tensor(sources, {2, std::ssize(targets)});
}

/// On the CPU, drawn evenly from [0, limit).
inline Tensor random_integers(const Shape& shape, int64_t limit) {
  return (rand(shape) * limit).to(DType::Int64);
}

/// Each end of each edge is drawn evenly, so loops and duplicates occur.
inline Graph random_graph(int64_t nodes, int64_t edges, Device device) {
  return {random_integers({2, edges}, nodes).to(device), nodes};
}

inline std::set<std::pair<int64_t, int64_t>> unordered_pairs(const Tensor& pairs) {
  const auto ends = pairs.to_vector<int64_t>();
  std::set<std::pair<int64_t, int64_t>> all;
  const size_t count = ends.size() / 2;
  for (size_t i = 0; i < count; ++i) all.emplace(std::minmax(ends[i], ends[count + i]));
  return all;
}

}  // namespace edgefuse::testing
