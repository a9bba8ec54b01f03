#pragma once

namespace edgefuse::detail {

/// What a compiled program may ask of a matrix product, beyond what an eager one does.
struct MatmulPlan {
  bool bf16_operands = false;  ///< Whether a and b are stored as bfloat16.
  bool bf16_result = false;    ///< Whether out and the bias are.
  int algorithm = 0;           ///< Which of the library's suggestions, if it has as many.

  bool operator==(const MatmulPlan&) const = default;
};

/// How many suggestions are asked for.
inline constexpr int kMatmulAlgorithms = 8;

}  // namespace edgefuse::detail
