#include <utility>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/autograd/tape.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {
namespace {

using detail::active_tracer;

thread_local bool records_history = true;

void check_differentiable(std::string_view op, const Tensor& output) {
  if (output.numel() != 1) {
    fail("{}: needs one element, not the shape {}; take a sum() or a mean() first", op,
         to_string(detail::dims_of(output)));
  }
  if (!output.requires_grad()) {
    fail("{}: this tensor has no history: no input required a gradient, or NoGrad was on", op);
  }
}

std::vector<Tensor> gradients(const Tensor& output, const std::vector<Tensor>& inputs,
                              bool create_graph) {
  if (auto* tracer = active_tracer()) return tracer->gradients(output, inputs, create_graph);
  return detail::tape_gradients(output, inputs, create_graph);
}

void set_grad(const Tensor& leaf, const Tensor& gradient) {
  if (auto* tracer = active_tracer()) {
    tracer->set_grad(leaf, gradient);
  } else {
    leaf.impl().grad = gradient;
  }
}

}  // namespace

std::vector<Tensor> detail::leaves_of(const Tensor& output) {
  auto* tracer = active_tracer();
  return tracer != nullptr ? tracer->leaves_of(output) : tape_leaves(output);
}

bool grad_enabled() { return records_history; }

GradMode::GradMode(bool enabled) : previous_(std::exchange(records_history, enabled)) {}

GradMode::~GradMode() { records_history = previous_; }

std::vector<Tensor> grad(const Tensor& output, const std::vector<Tensor>& inputs,
                         GradOptions options) {
  check_differentiable("grad", output);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].requires_grad()) {
      fail("grad: input {} does not require a gradient; call set_requires_grad() before using it",
           i);
    }
    inputs[i].impl().is_input_of_grad = true;
  }
  std::vector<Tensor> results = gradients(output, inputs, options.create_graph);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!results[i].defined()) results[i] = full_like(inputs[i], 0);
  }
  return results;
}

void Tensor::backward() const {
  check_differentiable("backward", *this);
  const std::vector<Tensor> leaves = detail::leaves_of(*this);
  const std::vector<Tensor> results = gradients(*this, leaves, false);
  const NoGrad no_grad;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (!results[i].defined()) continue;
    const Tensor earlier = leaves[i].grad();
    // A copy, since one gradient may have reached several leaves.
    set_grad(leaves[i], earlier.defined() ? earlier + results[i] : results[i].clone());
  }
}

Tensor Tensor::grad() const {
  auto* tracer = active_tracer();
  return tracer != nullptr ? tracer->grad_of(*this) : impl().grad;
}

void Tensor::clear_grad() const { set_grad(*this, {}); }

bool Tensor::requires_grad() const { return impl().requires_grad; }

Tensor Tensor::set_requires_grad(bool value) const {
  if (value == requires_grad()) return *this;
  if (!is_floating(dtype())) fail("set_requires_grad: {} has no gradient", to_string(dtype()));
  if (impl().producer) fail("set_requires_grad: this tensor has a history; use detach()");
  if (auto* tracer = active_tracer()) {
    if (!value) detail::refuse_while_tracing("set_requires_grad(false)", "use detach()");
    tracer->make_variable(*this);
  }
  impl().requires_grad = value;
  return *this;
}

Tensor Tensor::detach() const& { return detail::apply(detail::prim::kDetach, {*this}); }

}  // namespace edgefuse
