#pragma once

#include <cstdint>
#include <string>

namespace edgefuse {

/// The validation figure that decides which epoch's weights are kept, and when training stops.
enum class Select : uint8_t {
  Loss,
  Accuracy,
  MacroF1,
  RocAuc,
  Mae,
  Hits,
  Mrr,
  /// The GAT paper's rule: keep the last epoch at which loss and accuracy both matched their best,
  /// and go on while either does. With a rare class it can keep a model that never predicts it.
  LossAndAccuracy,
};

/// As --select spells it, such as "macro-f1".
std::string to_string(Select select);

}  // namespace edgefuse
