#include <edgefuse/layers/checks.h>
#include <edgefuse/train/scoring/early_stopping.h>

namespace edgefuse {

EarlyStopping::EarlyStopping(int64_t patience)
    : patience_(detail::at_least(0, patience, "the patience")) {}

bool EarlyStopping::record(double loss, double accuracy) {
  const bool best_loss = loss <= best_loss_;
  const bool best_accuracy = accuracy >= best_accuracy_;
  if (best_loss) best_loss_ = loss;
  if (best_accuracy) best_accuracy_ = accuracy;
  idle_epochs_ = best_loss || best_accuracy ? 0 : idle_epochs_ + 1;
  return best_loss && best_accuracy;
}

}  // namespace edgefuse
