#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/loss.h>

namespace edgefuse {

void detail::check_logits_and_labels(const char* function, const Tensor& logits,
                                     const Tensor& labels) {
  if (!is_integer(labels.dtype())) {
    fail("{}: labels must be integers, not {}", function, to_string(labels.dtype()));
  }
  // Broadcasting would accept one label for many rows, so the row counts are compared here.
  if (logits.dim() != 2 || labels.dim() != 1 || !same_rows(logits, labels)) {
    fail("{}: expected logits of [rows, classes] and labels of [rows], got {} and {}", function,
         to_string(logits.shape()), to_string(labels.shape()));
  }
}

Tensor cross_entropy(const Tensor& logits, const Tensor& labels) {
  detail::check_logits_and_labels("cross_entropy", logits, labels);
  const int64_t classes = logits.size(1);
  require((labels >= 0) & (labels < classes), labels,
          fmt::format("cross_entropy: row {{position}} has the label {{value}}, outside [0, {})",
                      classes));
  // A mask picks the label's column: unlike an index, it fuses with the softmax in both passes.
  const Tensor is_label = eq(labels.unsqueeze(1), arange(classes, labels.device()));
  return -where(is_label, log_softmax(logits, 1), 0).sum(1).mean();
}

}  // namespace edgefuse
