#pragma once

#include <edgefuse/compile/run/runner.h>
#include <edgefuse/compile/trace/trace.h>

namespace edgefuse::detail {

/// What the tape keeps of one call of a compiled function, to differentiate it later.
struct PendingBackward {
  struct Pass {
    History history;
    std::shared_ptr<Runner> runner;
    std::vector<Tensor> sources;  ///< All but its seeds.
  };

  std::vector<Pass> passes;  ///< As in Trace::backward_passes.
  std::vector<int64_t> counts;

  /// From the gradients by the first pass's results, some perhaps undefined, to those by its
  /// sources.
  std::vector<Tensor> run(const std::vector<Tensor>& grads) const;
};

}  // namespace edgefuse::detail
