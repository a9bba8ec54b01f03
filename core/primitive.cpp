#include <algorithm>

#include <edgefuse/core/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/primitives.h>
#include <edgefuse/core/symbolic_rows.h>
#include <edgefuse/core/tape.h>
#include <edgefuse/core/tracer.h>

namespace edgefuse::detail {
namespace {

void check_inputs(const Call& call) {
  for (const Tensor& input : call.in) {
    if (!input.defined()) fail("{}: an input is an undefined tensor", call.op.name);
    if (input.device() != call.in[0].device()) {
      fail("{}: one input is on {} and another on {}; move one with to()", call.op.name,
           to_string(call.in[0].device()), to_string(input.device()));
    }
  }
}

Tensor execute(const Call& call, TensorType type) {
  if (is_view(call.op.kind)) return make_view(call, std::move(type));
  if (call.op.kind == Kind::Composite) {
    const NoGrad as_one_op;
    return call.op.decompose(call);
  }
  Tensor out = allocate(std::move(type));
  if (out.numel() > 0) call.op.run(call, out);
  return out;
}

// Keeps only the data that the gradient rule reads, so that the rest can be freed.
Inputs inputs_to_keep(const Call& call) {
  Inputs kept = call.in;
  const Saves saves = call.op.saves;
  if (saves == Saves::Operands || saves == Saves::Everything) return kept;
  if (saves == Saves::OperandsOfExtremes && call.attributes.reducer != Reducer::Sum) return kept;
  for (Tensor& input : kept) {
    if (input.impl().storage && is_floating(input.dtype())) input = placeholder(type_of(input));
  }
  return kept;
}

void record_on_tape(const Call& call, const Tensor& out) {
  const Inputs inputs = inputs_to_keep(call);
  // An alias, because the result owns the node and the node must not own it in turn.
  const Tensor result = call.op.saves >= Saves::Result ? alias(out) : placeholder(type_of(out));
  const auto node = record_node(call.op.name, call.in, {out});
  node->watch(inputs);
  node->watch({result});
  node->backward = [op = &call.op, inputs, attributes = call.attributes, result](
                       const std::shared_ptr<TapeNode>& self, const Inputs& grads,
                       const std::vector<bool>& needed) {
    const Tensor linked_result = alias(result);
    link_output(linked_result, self, 0);
    const Backward backward{{*op, inputs, attributes}, linked_result, grads[0]};
    Inputs gradients(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (needed[i]) gradients[i] = input_gradient(backward, i);
    }
    return gradients;
  };
}

}  // namespace

Tensor apply(const Primitive& op, const Inputs& inputs, Attributes attributes) {
  const KeepRowsSymbolic symbolic;
  if (&op == &prim::kMatmul) attributes.precision = precision();
  const Call call{op, inputs, attributes};
  check_inputs(call);
  TensorType type = op.infer(call);
  if (Recorder* recorder = active_recorder()) {
    return op.kind == Kind::FastPath ? op.decompose(call) : recorder->record(call, type);
  }
  Tensor out = execute(call, std::move(type));
  if (op.gradient != nullptr && grad_enabled() && is_floating(out.dtype()) &&
      std::ranges::any_of(inputs, &Tensor::requires_grad)) {
    record_on_tape(call, out);
  }
  return out;
}

Tensor input_gradient(const Backward& backward, size_t input) {
  return sum_to(backward.op.gradient(backward, input), backward.in[input].shape());
}

}  // namespace edgefuse::detail
