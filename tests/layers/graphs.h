#pragma once

#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/graph.h>

namespace edgefuse::testing {

inline Tensor edge_index_of(std::vector<int64_t> sources, const std::vector<int64_t>& targets) {
  sources.insert(sources.end(), targets.begin(), targets.end());
  return tensor(sources, {2, std::ssize(targets)});
}

}  // namespace edgefuse::testing
