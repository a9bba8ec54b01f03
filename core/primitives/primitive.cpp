#include <algorithm>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/autograd/tape.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/primitives/invocation.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/span.h>
#include <edgefuse/core/tracing/tracer.h>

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

// A broadcast element is in memory once.
int64_t bytes_in_memory(const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl();
  int64_t bytes = impl.storage ? size_of(impl.type.dtype) : 0;
  for (size_t dim = 0; dim < impl.strides.size(); ++dim)
    bytes *= impl.strides[dim] == 0 ? 1 : impl.shape[dim];
  return bytes;
}

SpanLabel label_of(const Call& call, const TensorType& result) {
  SpanLabel label{.kind = EventKind::Op,
                  .name = op_name(call.op, call.attributes),
                  .bytes = result.shape.numel().fixed() * size_of(result.dtype)};
  for (const Tensor& input : call.in) {
    if (!input.impl().storage) continue;
    label.shapes += to_string(input.shape()) + ' ';
    label.bytes += bytes_in_memory(input);
  }
  label.shapes += "-> " + to_string(result.shape);
  return label;
}

Tensor execute(const Call& call, TensorType type) {
  if (is_view(call.op.kind)) return make_view(call, std::move(type));
  if (call.op.kind == Kind::Composite) {
    const NoGrad as_one_op;
    return call.op.decompose(call);
  }
  Span span;
  if (profiling()) span.begin(label_of(call, type));
  Tensor out = allocate(std::move(type));
  if (call.op.run_jobs != nullptr) call.op.run_jobs(std::array{Invocation{call, {&out, 1}}});
  if (call.op.run != nullptr && out.numel() > 0) call.op.run(call, out);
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
  // Other tensors may be shared between threads.
  for (const Tensor& input : inputs) {
    if (input.impl().producer) ++input.impl().handles_on_the_tape;
  }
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

bool has_a_half(const Inputs& tensors) {
  return std::ranges::any_of(tensors, [](const Tensor& x) { return is_half(x.dtype()); });
}

// Only ops that convert or rearrange elements know the 16-bit types.
bool works_on_halves(const Primitive& op) {
  return is_view(op.kind) || op.kind == Kind::Concat || &op == &prim::kTransfer ||
         &op == &prim::pointwise(ScalarFn::Cast);
}

Inputs in_compute_types(Inputs tensors) {
  for (Tensor& x : tensors) {
    const DType dtype = compute_type(x.dtype());
    x = x.impl().literal ? literal(x.impl().literal.value_or(0), dtype, x.device()) : x.to(dtype);
  }
  return tensors;
}

}  // namespace

std::string op_name(const Primitive& op, const Attributes& attributes) {
  constexpr const char* kReducers[] = {"sum", "max", "min", "argmax", "argmin"};
  const char* reducer = kReducers[static_cast<size_t>(attributes.reducer)];
  if (&op == &prim::kReduce) return reducer;
  return &op == &prim::kSegment ? fmt::format("{}_{}", op.name, reducer) : std::string(op.name);
}

Tensor apply(const Primitive& op, const Inputs& inputs, Attributes attributes) {
  if (&op == &prim::kMatmul || &op == &prim::kBatchedMatmul || &op == &prim::kBlockMatmul)
    attributes.precision = precision();
  const Call call{op, inputs, attributes};
  check_inputs(call);
  TensorType type = op.infer(call);
  if ((is_half(type.dtype) || has_a_half(inputs)) && !works_on_halves(op)) {
    attributes.dtype = compute_type(attributes.dtype);
    return apply(op, in_compute_types(inputs), attributes).to(type.dtype);
  }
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

std::vector<Tensor> apply_all(const Primitive& op, const Inputs& inputs, Attributes attributes) {
  if (has_a_half(inputs)) return apply_all(op, in_compute_types(inputs), attributes);
  const Call call{op, inputs, attributes};
  check_inputs(call);
  const Device device = inputs.front().device();
  Recorder* recorder = active_recorder();
  if (recorder != nullptr && op.counts_its_rows)
    attributes.length = recorder->counted_rows(attributes.length, device);
  const TensorType first = op.infer(call);
  Inputs results{recorder != nullptr ? recorder->record(call, first) : allocate(first)};
  const auto others =
      op.other_results != nullptr ? op.other_results(call) : std::vector<TensorType>();
  for (const TensorType& type : others) {
    const Attributes other{.shape = type.shape,
                           .dtype = type.dtype,
                           .device = device,
                           .result = static_cast<int>(results.size())};
    results.push_back(recorder != nullptr ? apply(prim::kOtherResult, {results.front()}, other)
                                          : allocate(type));
  }
  if (recorder != nullptr) return results;

  Span span;
  if (profiling()) span.begin(label_of(call, first));
  if (op.counts_its_rows) results.push_back(allocate({{}, DType::Int64, device}));
  op.run_jobs(std::array{Invocation{call, results}});
  if (!op.counts_its_rows) return results;
  const auto count = results.back().item<int64_t>();
  results.pop_back();
  for (Tensor& result : results) result = result.slice(0, 0, count);
  return results;
}

Tensor input_gradient(const Backward& backward, size_t input) {
  return sum_to(backward.op.gradient(backward, input), dims_of(backward.in[input]));
}

}  // namespace edgefuse::detail
