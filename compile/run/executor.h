#pragma once

#include <edgefuse/compile/program/program.h>
#include <edgefuse/compile/run/capture.h>
#include <edgefuse/core/primitives/invocation.h>

namespace edgefuse::detail {

/// What one run of a program is given.
struct Frame {
  std::span<void* const> addresses;  ///< For each buffer. One that is not used may be null.
  /// The rows that launches cover, which for a GPU may include padding. On the CPU, a step that
  /// counts a domain corrects them.
  std::span<int64_t> counts;
  bool is_padded = false;
  size_t first = 0, last = SIZE_MAX;  ///< The steps to run.
  const std::function<void(int)>* run_feed = nullptr;
};

/// The one place that launches and captures a program's steps, on this thread's stream. It owns
/// none of their buffers. The tensors that library calls need are made once, and then only pointed
/// and resized, so that it allocates nothing.
class Executor {
 public:
  /// The program must outlive it. With a `fault` in pinned memory, it shares neither that record
  /// nor a workspace with the GPU's other streams.
  explicit Executor(const Program& program, Fault* fault = nullptr);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  void run(const Frame& frame);
  /// Gives what replays so many such runs. Libraries must have started up in an earlier one.
  std::function<void()> capture(const Frame& frame, int64_t times = 1);

 private:
  struct Prepared {
    Inputs inputs, results;
    Attributes attributes;
  };

  bool starts_early(size_t number, const Frame& frame) const;
  void launch(size_t number, const Frame& frame);
  void launch_kernel(const Step& step, bool starts_early, const Frame& frame);
  void call_library(size_t number, const Frame& frame);

  const Program& program_;
  std::shared_ptr<Storage> workspace_;
  std::vector<std::vector<Prepared>> prepared_;  ///< For each call of each step.
  std::vector<std::vector<Invocation>> jobs_;    ///< Views of those.
  std::vector<void*> arguments_;
};

}  // namespace edgefuse::detail
