#include <edgefuse/core/autograd/undo_writes.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/adam_step.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/span.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse::detail {
namespace {

void in_plain_ops(const Tensor& parameter, const Tensor& grad, const Tensor& first,
                  const Tensor& second, const AdamStep& step) {
  const Tensor gradient = step.weight_decay == 0 ? grad : grad + step.weight_decay * parameter;
  first.assign(step.beta1 * first + (1 - step.beta1) * gradient);
  second.assign(step.beta2 * second + (1 - step.beta2) * gradient * gradient);
  const Tensor kept = step.shrinkage.defined() ? parameter * step.shrinkage : parameter;
  const Tensor deviation = sqrt(second) / step.correction + step.eps;
  parameter.assign(kept - step.step_size * first / deviation);
}

}  // namespace

void adam_step(const Tensor& parameter, const Tensor& grad, const Tensor& first,
               const Tensor& second, const AdamStep& step) {
  if (active_recorder() != nullptr || !is_contiguous(parameter) || parameter.numel() == 0 ||
      parameter.impl().storage->read_only || type_of(grad) != type_of(parameter))
    return in_plain_ops(parameter, grad, first, second, step);

  const Tensor gradient = packed(grad);
  Span span;
  if (profiling())
    span.begin({.kind = EventKind::Op,
                .name = "adam",
                .shapes = to_string(parameter.shape()),
                .bytes = 7 * parameter.numel() * size_of(parameter.dtype())});
  for (const Tensor* written : {&parameter, &first, &second}) {
    UndoWrites::before_write(*written);
    written->impl().storage->note_write();
  }
  backend(parameter.device())
      .adam({parameter.dtype(), parameter.numel(), step.beta1, step.beta2, step.eps,
             step.weight_decay, address(parameter), address(first), address(second),
             address(gradient), address(step.step_size), address(step.correction),
             step.shrinkage.defined() ? address(step.shrinkage) : nullptr});
}

}  // namespace edgefuse::detail
