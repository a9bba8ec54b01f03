#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/layers/checks.h>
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
  const Tensor wanted = targets.to(compute_type(values.dtype()));
  const Tensor known = eq(wanted, wanted);
  const Tensor total = where(known, term(where(known, wanted, 0)), 0).sum();
  return (total / maximum(known.to(wanted.dtype()).sum(), 1)).to(values.dtype());
}

namespace {

Tensor label_mask(const char* function, const Tensor& logits, const Tensor& labels,
                  const Tensor& is_ignored) {
  const Operand classes = detail::row_count(detail::dims_of(logits)[1]);
  const Tensor is_a_class = (labels >= 0) & (labels < classes);
  require(
      is_ignored.defined() ? is_a_class | is_ignored : is_a_class, labels,
      fmt::format("{}: row {{position}} has the label {{value}}, outside [0, {})", function,
                  classes.is_number ? fmt::to_string(classes.number) : "the number of classes"));
  // A mask picks the label's column: unlike an index, it fuses with the softmax in both passes.
  const Tensor is_label = eq(labels.unsqueeze(1), detail::positions_along(logits, 1));
  return is_ignored.defined() ? is_label & !is_ignored.unsqueeze(1) : is_label;
}

Tensor classification_loss(const char* function, const Tensor& logits, const Tensor& labels,
                           const CrossEntropyOptions& options, bool normalises) {
  if (is_half(logits.dtype()))
    return classification_loss(function, logits.to(DType::Float32), labels, options, normalises)
        .to(logits.dtype());
  const bool is_soft = is_floating(labels.dtype()) && labels.dim() == 2 &&
                       detail::same_shape(detail::dims_of(labels), detail::dims_of(logits));
  if (!is_soft) detail::check_logits_and_labels(function, logits, labels);
  const double smoothing = detail::probability(options.label_smoothing, "label_smoothing");
  const bool is_weighted = options.weight.defined();
  if (is_weighted && options.weight.shape() != Shape{logits.size(1)})
    fail("{}: expected a weight for each of {} classes, got {}", function, logits.size(1),
         to_string(detail::dims_of(options.weight)));
  const Tensor logs = normalises ? log_softmax(logits, 1) : logits;
  const Tensor terms = is_weighted ? options.weight.to(logits.dtype()) * logs : logs;
  const auto smoothed = [&](const Tensor& of_rows) {
    return smoothing > 0 ? (1 - smoothing) * of_rows + smoothing * terms.mean(1) : of_rows;
  };
  if (is_soft) {
    if (options.ignore_index) fail("{}: probabilities have no label to ignore", function);
    return -detail::mean_or_zero(smoothed((labels.to(logits.dtype()) * terms).sum(1)));
  }
  const Tensor is_ignored = options.ignore_index ? eq(labels, *options.ignore_index) : Tensor();
  const Tensor is_label = label_mask(function, logits, labels, is_ignored);
  const Tensor of_rows = smoothed(where(is_label, terms, 0).sum(1));
  if (!is_weighted && !is_ignored.defined()) return -detail::mean_or_zero(of_rows);
  const Tensor total = (is_weighted ? where(is_label, options.weight, 0).sum(1) : !is_ignored)
                           .to(logits.dtype())
                           .sum();
  return -(is_ignored.defined() ? where(is_ignored, 0, of_rows) : of_rows).sum() /
         where(eq(total, 0), 1, total);
}

}  // namespace

Tensor cross_entropy(const Tensor& logits, const Tensor& labels) {
  return cross_entropy(logits, labels, {});
}

Tensor cross_entropy(const Tensor& logits, const Tensor& labels,
                     const CrossEntropyOptions& options) {
  return classification_loss("cross_entropy", logits, labels, options, /*normalises=*/true);
}

Tensor nll_loss(const Tensor& log_probabilities, const Tensor& labels,
                const CrossEntropyOptions& options) {
  return classification_loss("nll_loss", log_probabilities, labels, options, /*normalises=*/false);
}

Tensor weighted_cross_entropy(const Tensor& logits, const Tensor& labels, const Tensor& weight) {
  return classification_loss("weighted_cross_entropy", logits, labels, {.weight = weight},
                             /*normalises=*/true);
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

Tensor l1_loss(const Tensor& values, const Tensor& targets) {
  return detail::mean_where_known("l1_loss", values, targets,
                                  [&](const Tensor& y) { return abs(values - y); });
}

Tensor huber_loss(const Tensor& values, const Tensor& targets, double delta) {
  if (!(delta > 0)) fail("huber_loss: delta must be above 0, not {}", delta);
  return detail::mean_where_known("huber_loss", values, targets, [&](const Tensor& y) {
    const Tensor gap = values - y;
    return where(abs(gap) < delta, 0.5 * gap * gap, delta * (abs(gap) - 0.5 * delta));
  });
}

Tensor kl_div(const Tensor& log_probabilities, const Tensor& targets, const KLDivOptions& options) {
  Tensor mean =
      detail::mean_where_known("kl_div", log_probabilities, targets, [&](const Tensor& y) {
        if (options.log_target) return exp(y) * (y - log_probabilities);
        return y * (log(where(eq(y, 0), 1, y)) - where(eq(y, 0), 0, log_probabilities));
      });
  if (!options.batchmean || targets.dim() == 0) return mean;
  return mean * detail::row_count(detail::dims_of(targets).extent(1, targets.dim()));
}

}  // namespace edgefuse
