#include <utility>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/autograd/sparse_grad.h>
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

// A sparse table's comes through the rows that were looked up in it.
std::vector<Tensor> gradients_with_tables(const Tensor& output, const std::vector<Tensor>& inputs,
                                          bool create_graph) {
  std::vector<Tensor> all = inputs;
  std::vector<size_t> tables;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].impl().sparse_holders) continue;
    for (const Tensor& leaf : detail::leaves_of(output)) {
      if (!leaf.impl().lookup || !detail::same_handle(leaf.impl().lookup->table, inputs[i]))
        continue;
      all.push_back(leaf);
      tables.push_back(i);
    }
  }
  std::vector<Tensor> results = gradients(output, all, create_graph);
  for (size_t i = inputs.size(); i < all.size(); ++i) {
    if (!results[i].defined()) continue;
    const auto& [table, rows] = *all[i].impl().lookup;
    const Tensor part = detail::to_dense({rows, results[i]}, table);
    Tensor& total = results[tables[i - inputs.size()]];
    total = total.defined() ? total + part : part;
  }
  results.resize(inputs.size());
  return results;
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
  std::vector<Tensor> results = gradients_with_tables(output, inputs, options.create_graph);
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
    if (results[i].defined()) detail::add_grad(leaves[i], results[i]);
  }
}

Tensor Tensor::grad() const {
  const detail::SparseGrad sparse = detail::sparse_grad(*this);
  if (!sparse.rows.defined()) return detail::own_grad(*this);
  Tensor copy = detail::to_dense(sparse, *this);
  if (copy.impl().storage) copy.impl().storage->read_only = true;  // A write would be lost.
  return copy;
}

void Tensor::clear_grad() const {
  detail::set_own_grad(*this, {});
  detail::set_sparse_grad(*this, {});
}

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
