#pragma once

#include <string>

#include <edgefuse/train/timing.h>

namespace edgefuse::cli {

/// A status on standard error: one line rewritten in place on a terminal, and erased at the end of
/// its scope; elsewhere, a new line every few seconds.
class Progress {
 public:
  /// Shows `first_status` at once.
  explicit Progress(const std::string& first_status);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Shows `status`, unless the last one is still recent.
  void update(const std::string& status);

 private:
  void show(const std::string& status);

  bool on_terminal_;
  Stopwatch since_shown_;
};

}  // namespace edgefuse::cli
