#pragma once

#include <vector>

#include <edgefuse/datasets/dataset.h>

namespace edgefuse {

/// Makes batches from a set of many graphs.
class GraphBatcher {
 public:
  /// Throws if `data` is one graph, or an edge joins two.
  explicit GraphBatcher(Dataset data);

  /// These graphs side by side, in this order, on the data's device and with empty splits.
  Dataset take(const Tensor& graphs) const;

 private:
  struct Member {
    std::vector<int32_t> nodes, edges;
    std::vector<int32_t> sources, targets;  ///< By their places in `nodes`.
  };

  Dataset data_;
  std::vector<Member> members_;
};

}  // namespace edgefuse
