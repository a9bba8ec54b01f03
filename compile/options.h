#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <edgefuse/core/shape.h>

namespace edgefuse {

enum class Mode : uint8_t {
  Eager,     ///< Calls the function as it is.
  Fused,     ///< Launches fused kernels one by one.
  Captured,  ///< Replays them as one CUDA graph. On the CPU it is the same as Fused.
};

struct CompileOptions {
  Mode mode = Mode::Captured;
};

/// What a compiled function has done so far, and the plan of its latest call.
struct CompileReport {
  int64_t compilations = 0;
  int64_t captures = 0;
  double compile_seconds = 0;
  /// Why each compilation after the first was needed.
  std::vector<std::string> recompile_reasons;

  /// The name of each fused kernel and library call, in order; a backward pass comes last.
  std::vector<std::string> kernels;
  /// The shape of each tensor that those write to memory.
  std::vector<Shape> buffers;
  /// The memory that the temporary ones share.
  int64_t arena_bytes = 0;
};

}  // namespace edgefuse
