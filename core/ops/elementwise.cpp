#include <cmath>
#include <limits>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops/elementwise.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {

Tensor clamp(const Tensor& x, const std::optional<Operand>& min,
             const std::optional<Operand>& max) {
  if (!min && !max) fail("clamp: needs a min or a max");
  const auto held = [](const Tensor& value, const Operand& bound, decltype(maximum)& extreme) {
    if (bound.is_number) return extreme(value, bound);
    Tensor result = extreme(bound, value);
    return result.requires_grad() ? where(eq(value, bound), 0.5 * value + 0.5 * bound, result)
                                  : result;
  };
  const Tensor raised = min ? held(x, *min, maximum) : x;
  return max ? held(raised, *max, minimum) : raised;
}

Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value) {
  if (mask.dtype() != DType::Bool)
    fail("masked_fill: the mask must be bool, not {}", to_string(mask.dtype()));
  if (!value.is_number) return where(mask, value.tensor.to(x.dtype()), x);
  if (value.rest != 0 && x.dtype() == DType::Int64) return where(mask, value, x);
  const double limit = x.dtype() == DType::Int32 ? 0x1p31 : 0x1p63;
  if (is_integer(x.dtype()) && !(value.number >= -limit && value.number < limit))
    fail("masked_fill: {} cannot hold {}", to_string(x.dtype()), value.number);
  return where(mask, full({}, value.number, like(x)), x);
}

Tensor isnan(const Tensor& x) { return ne(x, x); }
Tensor isinf(const Tensor& x) { return eq(abs(x), std::numeric_limits<double>::infinity()); }
Tensor isfinite(const Tensor& x) { return abs(x) < std::numeric_limits<double>::infinity(); }

Tensor one_hot(const Tensor& labels, int64_t num_classes) {
  if (!is_integer(labels.dtype()))
    fail("one_hot: labels must be integers, not {}", to_string(labels.dtype()));
  if (num_classes == -1) {
    detail::refuse_while_tracing("one_hot with no number of classes", "give that number");
    num_classes = labels.max().item<int64_t>() + 1;
  }
  const Tensor flat = labels.flatten();
  require((flat >= 0) & (flat < num_classes), flat,
          fmt::format("one_hot: position {{position}} has the label {{value}}, outside [0, {})",
                      num_classes));
  return eq(labels.unsqueeze(-1), arange(num_classes, labels.device())).to(DType::Int64);
}

}  // namespace edgefuse
