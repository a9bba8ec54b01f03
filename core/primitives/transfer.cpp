// Primitives that cross between the host and a device: data, and failed requirements.

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/fault.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/invocation.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {
namespace detail {
namespace {

void run_transfer(const Call& call, const Tensor& out) {
  const Tensor x = packed(call.in[0]);
  const int64_t bytes = x.numel() * size_of(x.dtype());
  if (out.device().is_cuda()) {
    backend(out.device()).upload(address(out), address(x), bytes);
  } else {
    backend(x.device()).download(address(out), address(x), bytes);
  }
}

CheckArgs check_args(const Invocation& job) {
  const Tensor& values = job.call.in[1];
  return {.message = intern_fault_message(job.call.attributes.message),
          .dtype = values.dtype(),
          .count = values.numel(),
          .position = job.input<int64_t>(0),
          .values = address(values),
          .fault = job.fault};
}

}  // namespace

const Primitive prim::kTransfer{
    .name = "to",
    .kind = Kind::Library,
    .infer =
        [](const Call& call) {
          return TensorType{dims_of(call.in[0]), call.in[0].dtype(), call.attributes.device};
        },
    .run = run_transfer,
    .gradient = [](const Backward& b, size_t) { return b.grad.to(b.in[0].device()); }};

// Its result is never written or read.
const Primitive prim::kCheck{.name = "require",
                             .kind = Kind::Library,
                             .infer = [](const Call& call) { return type_of(call.in[0]); },
                             .run_jobs = run_together<check_args, &Backend::check>};

}  // namespace detail

Tensor Tensor::to(Device device) const {
  if (device == this->device()) return *this;
  detail::refuse_while_tracing("moving a tensor to another device", "move it before the call");
  return detail::apply(detail::prim::kTransfer, {*this}, {.device = device});
}

void require(const Tensor& holds, const Tensor& values, const std::string& message) {
  if (holds.dtype() != DType::Bool || holds.dim() != 1 || values.dim() != 1 ||
      !same_rows(values, holds)) {
    fail("require: needs a bool vector and a value for each position, not {} and {}",
         to_string(detail::type_of(holds)), to_string(detail::type_of(values)));
  }
  if (detail::rows_of(holds) == 0) return;
  constexpr int64_t kNowhere = int64_t{1} << 52;
  const NoGrad no_grad;
  // Unlike min(), the primitive does not ask whether rows that vary are there.
  const Tensor first_false = detail::apply(
      detail::prim::kReduce, {where(holds, kNowhere, detail::positions_along(holds, 0))},
      {.reducer = detail::Reducer::Min});
  detail::apply(detail::prim::kCheck, {first_false, values.contiguous()}, {.message = message});
}

}  // namespace edgefuse
