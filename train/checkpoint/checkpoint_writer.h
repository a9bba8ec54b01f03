#pragma once

#include <filesystem>
#include <optional>

#include <edgefuse/train/checkpoint/checkpoint.h>
#include <edgefuse/train/fit.h>

namespace edgefuse::detail {

/// Throws unless a checkpoint can be written there, and would replace no other kind of file.
void check_checkpoint_target(const std::filesystem::path& path);

/// Saves one run to FitOptions::checkpoint, again and again, without losing another run's file.
class CheckpointWriter {
 public:
  explicit CheckpointWriter(const FitOptions& options);

  /// Whether the file holds a checkpoint that this run neither wrote nor resumed.
  bool holds_another_run() const;
  void save(const Checkpoint& checkpoint);

 private:
  std::filesystem::path path_;
  bool overwrite_;
  /// When this run's own file was written. Another process may replace it while we train.
  std::optional<std::filesystem::file_time_type> own_time_;
};

}  // namespace edgefuse::detail
