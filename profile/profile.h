#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <edgefuse/core/device.h>
#include <edgefuse/core/tracing/profile_scope.h>

namespace edgefuse {

/// A span of time: a step, a scope, a module, an op, or work on the GPU.
struct ProfileEvent {
  EventKind kind = EventKind::Scope;
  std::string name;
  std::string module;   ///< As in "convs.0 (backward)". A fused kernel may name several.
  std::string shapes;   ///< As in "[2708, 64] [7, 64] -> [2708, 7]".
  int64_t step = 0;     ///< How many times Profiler::step() had been called.
  int64_t parent = -1;  ///< The earlier event that holds or launched it, or -1.
  double start_us = 0;  ///< From the start of the recording.
  double duration_us = 0;
  int64_t bytes = 0;            ///< Of the tensors that an op reads and writes, each counted once.
  int64_t allocated_bytes = 0;  ///< On the profile's device, and not by the events inside it.
  int64_t stream = 0;           ///< Of GPU work.
  bool replayed = false;        ///< Whether it is an op of a CUDA graph, which takes no host time.
};

/// An allocation, or a release if `bytes` is negative.
struct MemoryEvent {
  double time_us = 0;
  int64_t bytes = 0;
  int64_t live_bytes = 0;  ///< Held on the profile's device afterwards.
};

/// Which events share a line of averages.
enum class GroupBy : uint8_t {
  Op,      ///< Those of one name, wherever they ran.
  Shapes,  ///< Op, shapes and module: each place in the model has a line.
  Module,  ///< All the ops of one module together.
};

/// Time is self time: on the GPU if there is one, else on the CPU.
enum class SortBy : uint8_t { Time, CpuTime, TotalCpuTime, Calls, Memory, Name };

/// Which lines averages() and table() give. The largest come first, or names in their order.
struct AverageOptions {
  GroupBy group_by = GroupBy::Op;
  SortBy sort_by = SortBy::Time;
  int64_t rows = 20;  ///< The most to give, or 0 for all.
};

/// The events of one group, for each step. Self time leaves out the events inside them.
struct Average {
  std::string name;
  std::string module;
  std::string shapes;
  double calls = 0;
  double self_cpu_us = 0;
  double total_cpu_us = 0;
  double self_gpu_us = 0;
  double total_gpu_us = 0;
  double allocated_bytes = 0;
  double gigabytes_a_second = 0;  ///< ProfileEvent::bytes over self time.
};

/// A step's length, and how much of it the device was busy.
struct StepTime {
  double wall_ms = 0;
  double kernel_ms = 0;  ///< While at least one kernel ran: on the GPU, or else in an op.
};

/// Whose time a flame graph shows. A profile of the CPU has no GPU time.
enum class StackTime : uint8_t { Cpu, Gpu };

/// What a Profiler recorded in one run of active steps.
struct Profile {
  Device device;
  std::vector<ProfileEvent> events;  ///< Each after its parent.
  std::vector<MemoryEvent> memory;   ///< In order of time.

  /// One for each active step, in order.
  std::vector<StepTime> steps() const;
  /// The median of each time on its own. Throws if there is no step.
  StepTime median_step() const;
  /// A line for each group of events: as figures, or aligned for a terminal.
  std::vector<Average> averages(const AverageOptions& options = {}) const;
  std::string table(const AverageOptions& options = {}) const;
  /// Says in a few sentences what limits the step.
  std::string bottleneck() const;

  /// For Perfetto and chrome://tracing.
  void save_chrome_trace(const std::filesystem::path& file) const;
  /// The same in `folder`, under a new name that TensorBoard's profiler finds. Returns that.
  std::filesystem::path save_for_tensorboard(const std::filesystem::path& folder) const;
  /// Self nanoseconds for each stack of events, for flamegraph.pl and speedscope.
  void save_folded_stacks(const std::filesystem::path& file, StackTime time) const;
};

}  // namespace edgefuse
