#pragma once

#include <cstdint>
#include <string>

namespace edgefuse {

/// The shape of a Schedule after its warm-up.
enum class Decay : uint8_t {
  Constant,
  Step,     ///< By `factor`, after each `every` epochs.
  Cosine,   ///< Along half a wave, to reach 0 after the most epochs that may run.
  Plateau,  ///< By `factor`, after each `every` epochs in a row with no lower loss.
};

/// In lower case.
std::string to_string(Decay decay);

/// How the learning rate falls from the one that the optimiser has when fit() begins.
struct Schedule {
  Decay decay = Decay::Constant;
  /// Epochs over which it first rises evenly to that rate.
  int64_t warmup = 0;
  /// For Step and Plateau: at least 1, and in (0, 1].
  int64_t every = 50;
  double factor = 0.5;
};

}  // namespace edgefuse
