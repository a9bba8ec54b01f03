#pragma once

#include <functional>

#include <edgefuse/sampling/neighbor_sampler.h>

namespace edgefuse {

/// How a NeighborLoader cuts up its seeds. What is drawn around them is up to its sampler.
struct LoaderOptions {
  int64_t batch_size = 1024;  ///< In seeds, not in the nodes that they reach.
  /// Deals the seeds out anew for each epoch.
  bool shuffle = true;
  uint64_t seed = 0;  ///< Of the shuffling alone.
  /// Threads that sample ahead, or 0 to sample when asked. The batches do not depend on it.
  int threads = 1;
};

/// Cuts nodes into batches, of which the last may be smaller, and samples around each.
class NeighborLoader {
 public:
  /// `seeds` are the nodes that an epoch goes through, such as Dataset::train.
  NeighborLoader(NeighborSampler sampler, const Tensor& seeds, const LoaderOptions& options = {});

  /// In each epoch.
  int64_t num_batches() const;
  /// Calls `use` with each batch of an epoch, in order and on this thread.
  void for_each(int64_t epoch, const std::function<void(const NeighborBatch&)>& use) const;

 private:
  NeighborSampler sampler_;
  Tensor seeds_;
  LoaderOptions options_;
};

}  // namespace edgefuse
