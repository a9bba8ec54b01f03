#pragma once

#include <array>

#include <edgefuse/compile/compile.h>
#include <edgefuse/train/checkpoint/snapshot.h>
#include <edgefuse/train/scoring/select.h>

namespace edgefuse::detail {

/// The latest epochs' figures and the best epoch's weights, kept by the device. The host can then
/// queue several epochs before it waits, and the device is never idle between them.
class DeviceHistory {
 public:
  /// One call, and eight replays.
  static constexpr int64_t kEpochs = 1 + 8 * Dispatcher::kCallsAReplay;

  /// `select` must not need the outputs.
  DeviceHistory(const Module& model, Select select, Device device);

  /// Forgets all epochs.
  void clear();
  /// Traceable. Takes [training loss, validation loss, Objective::figure()], in float64.
  void record(const Tensor& figures) const;
  /// Waits for the device, and gives those of the next so many epochs that were recorded.
  std::vector<std::array<double, 3>> take(int64_t epochs);
  void restore_best() const { best_weights_.restore(); }

 private:
  Select select_;
  Snapshot best_weights_;
  Tensor figures_;  ///< A ring, with a row for each epoch.
  Tensor next_row_;
  Tensor least_costs_;  ///< The two figures that EarlyStopping watches, as lower is better.
  int64_t taken_ = 0;
};

}  // namespace edgefuse::detail
