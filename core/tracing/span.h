#pragma once

#include <memory>
#include <string>
#include <vector>

#include <edgefuse/core/device.h>
#include <edgefuse/core/tracing/profile_scope.h>

// The profiler's hooks. With no observer, each costs one test of a thread-local pointer.

namespace edgefuse::detail {

struct GraphLabels;

struct SpanLabel {
  EventKind kind = EventKind::Scope;
  std::string name;
  std::string module;  ///< If empty, that of the enclosing span.
  std::string shapes;
  int64_t bytes = 0;  ///< Of the tensors that it reads and writes, each counted once.
  bool fused = false;
  bool opaque = false;                       ///< Whether the spans inside it are left out.
  std::shared_ptr<const GraphLabels> graph;  ///< If it replays one.
};

/// What a CUDA graph holds, since no host code runs for its steps.
struct GraphLabels {
  std::vector<SpanLabel> steps;
  std::vector<int> step_of_node;  ///< In the order in which the nodes were made.
};

/// While it lives, is told of the spans of the thread that made it.
class Observer {
 public:
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer();

  virtual void begin(SpanLabel label) = 0;
  /// Of the latest span that has begun and not ended.
  virtual void end() = 0;
  /// `bytes` is negative for a release.
  virtual void allocated(Device /*device*/, int64_t /*bytes*/, int64_t /*live_bytes*/) {}

 protected:
  /// Throws if the thread has one already.
  Observer();
};

/// This thread's, or null.
Observer* observer();

/// Whether a span that began now would be reported. If not, nobody need build its label.
bool profiling();

/// The name of the innermost module whose span is open, or "".
std::string profiled_module();

/// A C++ symbol as it was written. Any other comes back as it is.
std::string demangled(const char* symbol);

}  // namespace edgefuse::detail
