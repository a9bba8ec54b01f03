#include <edgefuse/core/ops.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/train/metrics.h>

namespace edgefuse {

Tensor accuracy(const Tensor& logits, const Tensor& labels) {
  detail::check_logits_and_labels("accuracy", logits, labels);
  return eq(logits.argmax(1), labels).to(DType::Float64).mean();
}

}  // namespace edgefuse
