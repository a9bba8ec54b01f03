#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/layers/norms/row_mean.h>

namespace edgefuse {

void detail::check_logits_and_labels(const char* function, const Tensor& logits,
                                     const Tensor& labels) {
  if (!is_integer(labels.dtype())) {
    fail("{}: labels must be integers, not {}", function, to_string(labels.dtype()));
  }
  // Broadcasting would accept one label for many rows, so the row counts are compared here.
  if (logits.dim() != 2 || labels.dim() != 1 || !same_rows(logits, labels)) {
    fail("{}: expected logits of [rows, classes] and labels of [rows], got {} and {}", function,
         to_string(detail::dims_of(logits)), to_string(detail::dims_of(labels)));
  }
}

Tensor detail::mean_where_known(const char* function, const Tensor& values, const Tensor& targets,
                                const std::function<Tensor(const Tensor&)>& term) {
  // Broadcasting [rows] against [rows, 1] would give a plausible and wrong result.
  bool same = values.dim() == targets.dim() && (values.dim() == 0 || same_rows(values, targets));
  for (int64_t dim = 1; same && dim < values.dim(); ++dim)
    same = values.size(dim) == targets.size(dim);
  if (!same) {
    fail("{}: expected targets of the outputs' shape {}, got {}", function,
         to_string(detail::dims_of(values)), to_string(detail::dims_of(targets)));
  }
  const Tensor wanted = targets.to(values.dtype());
  const Tensor known = eq(wanted, wanted);
  return where(known, term(where(known, wanted, 0)), 0).sum() /
         maximum(known.to(values.dtype()).sum(), 1);
}

namespace {

Tensor label_mask(const Tensor& logits, const Tensor& labels) {
  detail::check_logits_and_labels("cross_entropy", logits, labels);
  const int64_t classes = logits.size(1);
  require((labels >= 0) & (labels < classes), labels,
          fmt::format("cross_entropy: row {{position}} has the label {{value}}, outside [0, {})",
                      classes));
  // A mask picks the label's column: unlike an index, it fuses with the softmax in both passes.
  return eq(labels.unsqueeze(1), arange(classes, labels.device()));
}

}  // namespace

Tensor cross_entropy(const Tensor& logits, const Tensor& labels) {
  const Tensor is_label = label_mask(logits, labels);
  return -detail::mean_or_zero(where(is_label, log_softmax(logits, 1), 0).sum(1));
}

Tensor weighted_cross_entropy(const Tensor& logits, const Tensor& labels, const Tensor& weight) {
  const Tensor is_label = label_mask(logits, labels);
  if (weight.shape() != Shape{logits.size(1)}) {
    fail("weighted_cross_entropy: expected a weight for each of {} classes, got {}", logits.size(1),
         to_string(detail::dims_of(weight)));
  }
  const Tensor weights = where(is_label, weight.to(logits.dtype()), 0);
  const Tensor total = weights.sum(1).sum();
  return -where(is_label, weights * log_softmax(logits, 1), 0).sum(1).sum() /
         where(eq(total, 0), 1, total);
}

Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& targets,
                                        const Tensor& pos_weight) {
  return detail::mean_where_known(
      "binary_cross_entropy_with_logits", logits, targets, [&](const Tensor& y) {
        // −log σ(z), in a form that cannot overflow, and whose gradient is right at 0 too.
        const Tensor shift = maximum(-logits, 0).detach();
        const Tensor surprise = shift + log(exp(-shift) + exp(-logits - shift));
        return (1 - y) * (logits + surprise) +
               (pos_weight.defined() ? pos_weight.to(y.dtype()) * y : y) * surprise;
      });
}

Tensor mse_loss(const Tensor& values, const Tensor& targets) {
  return detail::mean_where_known("mse_loss", values, targets,
                                  [&](const Tensor& y) { return (values - y) * (values - y); });
}

}  // namespace edgefuse
