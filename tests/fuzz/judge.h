#pragma once

#include <optional>
#include <string>

#include "fuzz/program.h"

namespace edgefuse::fuzz {

/// Whether float64 eager can be the oracle. It cannot where it throws or is not finite (the mean of
/// no rows), where results cancel to rounding noise (the gradient of a softmax's sum), or where
/// rounding decides a tie. The compiler has no say in this.
bool is_well_posed(const Program& program);

/// The program's dtype, unless that is float32 and float32 eager itself uses more than a quarter of
/// the tolerance, as it does beside a kink: then float64.
DType fair_dtype(const Program& program);

struct Verdict {
  /// What was thrown, or how an output or a gradient failed to agree with float64 eager on the CPU.
  std::optional<std::string> fault;
  int64_t compilations = 0;
  bool pruned = false;
  bool sparse_features = false;
  bool tiled = false;
  bool sums_runs = false;
};

/// Runs a well-posed program compiled, in its fair dtype.
Verdict judge(const Program& program, int opt_level, Device device);

}  // namespace edgefuse::fuzz
