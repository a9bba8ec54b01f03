#pragma once

#include <edgefuse/train/checkpoint/checkpoint.h>
#include <edgefuse/train/epochs/epochs.h>

namespace edgefuse::detail {

/// fit(), again and again on one model, optimiser and data set. The caller starts those afresh in
/// between. Where its epochs allow that, what the first call compiled serves them all.
class RepeatedFit {
 public:
  /// All but the options must outlive it.
  RepeatedFit(Module& model, Optimizer& optimizer, const Dataset& data, const FitOptions& options);

  FitResult run(const std::optional<Checkpoint>& resumed = {});

  /// Whether epochs may be queued, where nothing looks at each. That pays only on a GPU.
  bool queues_epochs;

 private:
  class Run;

  Module& model_;
  Optimizer& optimizer_;
  const Dataset& data_;
  FitOptions options_;
  Objective objective_;
  std::optional<DeviceHistory> history_;
  std::unique_ptr<Epochs> epochs_;
};

}  // namespace edgefuse::detail
