#pragma once

#include <cstdint>
#include <string_view>

namespace edgefuse {

/// What a stretch of a profile stands for.
enum class EventKind : uint8_t {
  Step,    ///< From one Profiler::step() to the next.
  Scope,   ///< A ProfileScope, or our own: compiling, replaying a graph, waiting for the GPU.
  Module,  ///< A module's forward pass, or part of its backward pass.
  Op,      ///< An eager op, or a compiled function's fused kernel or library call.
  Gpu,     ///< A kernel or a copy, as it ran on the GPU.
};

namespace detail {

struct SpanLabel;

/// A stretch of this thread's work, reported to its profiler if it has one.
class Span {
 public:
  Span() = default;
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span() {
    if (observer_ != 0) end();
  }

  /// Only if profiling().
  void begin(SpanLabel label);

 private:
  void end() const;

  uint64_t observer_ = 0;
};

}  // namespace detail

/// Names a stretch of work for the profiler and for Nsight. In a compiled function it does nothing.
class ProfileScope {
 public:
  explicit ProfileScope(std::string_view name);

 private:
  detail::Span span_;
};

}  // namespace edgefuse
