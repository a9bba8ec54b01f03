// Primitives that cross between the host and a device: data, and failed requirements.

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/fault.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/symbolic_rows.h>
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

void run_check(const Call& call, const Tensor& out) {
  backend(out.device())
      .check(check_args({call.op, {call.in[0], packed(call.in[1])}, call.attributes}));
}

}  // namespace

CheckArgs check_args(const Call& call) {
  const Tensor& values = call.in[1];
  return {.message = intern_fault_message(call.attributes.message),
          .dtype = values.dtype(),
          .count = values.numel(),
          .position = address_as<int64_t>(call.in[0]),
          .values = address(values)};
}

const Primitive prim::kTransfer{
    .name = "to",
    .kind = Kind::Library,
    .infer =
        [](const Call& call) {
          return TensorType{call.in[0].shape(), call.in[0].dtype(), call.attributes.device};
        },
    .run = run_transfer,
    .gradient = [](const Backward& b, size_t) { return b.grad.to(b.in[0].device()); }};

// Its result is never written or read.
const Primitive prim::kCheck{.name = "require",
                             .kind = Kind::Library,
                             .infer = [](const Call& call) { return type_of(call.in[0]); },
                             .run = run_check};

}  // namespace detail

Tensor Tensor::to(Device device) const {
  if (device == this->device()) return *this;
  detail::refuse_while_tracing("moving a tensor to another device", "move it before the call");
  return detail::apply(detail::prim::kTransfer, {*this}, {.device = device});
}

void require(const Tensor& holds, const Tensor& values, const std::string& message) {
  const detail::KeepRowsSymbolic symbolic;
  if (holds.dtype() != DType::Bool || holds.dim() != 1 || values.shape() != holds.shape()) {
    fail("require: needs a bool vector and a value for each position, not {} and {}",
         to_string(detail::type_of(holds)), to_string(detail::type_of(values)));
  }
  if (holds.numel() == 0) return;
  constexpr int64_t kNowhere = int64_t{1} << 52;
  const NoGrad no_grad;
  const Tensor first_false = where(holds, kNowhere, detail::positions_along(holds, 0)).min(0);
  detail::apply(detail::prim::kCheck, {first_false, values}, {.message = message});
}

}  // namespace edgefuse
