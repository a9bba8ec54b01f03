#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/autograd/sparse_grad.h>
#include <edgefuse/core/ops/sorting.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse::detail {
namespace {

// They are valid, and a Relation would check them again.
Tensor sums_at(const Tensor& values, const Tensor& rows, const Size& count) {
  return apply(prim::kSegment, {values, rows}, {.segments = count});
}

}  // namespace

Tensor own_grad(const Tensor& leaf) {
  auto* tracer = active_tracer();
  return tracer != nullptr ? tracer->grad_of(leaf) : leaf.impl().grad;
}

void set_own_grad(const Tensor& leaf, const Tensor& gradient) {
  if (auto* tracer = active_tracer()) {
    tracer->set_grad(leaf, gradient);
  } else {
    leaf.impl().grad = gradient;
  }
}

// Each part is kept as the gradient of an empty tensor, which a compiled function knows how to set.
void allow_sparse_grad(const Tensor& table) {
  const TensorType nothing{{0}, DType::Bool};
  table.impl().sparse_holders =
      std::make_shared<SparseGrad>(SparseGrad{allocate(nothing), allocate(nothing)});
}

Tensor lookup(const Tensor& table, const Relation& rows) {
  if (!grad_enabled() || !table.requires_grad()) return gather(table, rows);
  Tensor found = gather(table.detach(), rows).set_requires_grad();
  found.impl().lookup = std::make_shared<Lookup>(Lookup{table, rows.index()});
  return found;
}

SparseGrad sparse_grad(const Tensor& leaf) {
  const auto& holders = leaf.impl().sparse_holders;
  return holders ? SparseGrad{own_grad(holders->rows), own_grad(holders->values)} : SparseGrad();
}

bool has_grad(const Tensor& leaf) {
  return own_grad(leaf).defined() || sparse_grad(leaf).rows.defined();
}

void set_sparse_grad(const Tensor& table, const SparseGrad& gradient) {
  const auto& holders = table.impl().sparse_holders;
  if (!holders) return;
  set_own_grad(holders->rows, gradient.rows);
  set_own_grad(holders->values, gradient.values);
}

void add_grad(const Tensor& leaf, const Tensor& gradient) {
  if (!leaf.impl().lookup) {
    const Tensor earlier = leaf.grad();
    set_sparse_grad(leaf, {});
    // A copy, since one gradient may have reached several leaves.
    return set_own_grad(leaf, earlier.defined() ? earlier + gradient : gradient.clone());
  }
  const auto& [table, rows] = *leaf.impl().lookup;
  if (own_grad(table).defined()) return add_grad(table, to_dense({rows, gradient}, table));
  const SparseGrad earlier = sparse_grad(table);
  set_sparse_grad(table, earlier.rows.defined() ? SparseGrad{cat({earlier.rows, rows}),
                                                             cat({earlier.values, gradient})}
                                                : SparseGrad{rows, gradient});
}

Tensor to_dense(const SparseGrad& gradient, const Tensor& table) {
  return sums_at(gradient.values, gradient.rows, rows_of(table));
}

SparseGrad coalesced(const SparseGrad& gradient) {
  const Tensor sorted = apply(prim::kGather, {gradient.rows, apply(prim::kSort, {gradient.rows})});
  const Tensor firsts = searchsorted(sorted, gradient.rows).to(DType::Int32);
  return {sorted, sums_at(gradient.values, firsts, rows_of(sorted))};
}

void update_from_grad(
    const std::vector<Tensor>& tensors,
    const std::function<void(const std::vector<Tensor>&, const Tensor& gradient)>& update) {
  const SparseGrad sparse = sparse_grad(tensors.front());
  if (!sparse.rows.defined()) return update(tensors, tensors.front().grad());

  const auto [rows, sums] = coalesced(sparse);
  std::vector<Tensor> parts;
  parts.reserve(tensors.size());
  for (const Tensor& tensor : tensors) parts.push_back(apply(prim::kGather, {tensor, rows}));
  update(parts, sums);
  const Tensor once = where(eq(searchsorted(rows, rows), positions_along(rows, 0)), rows, -1);
  for (size_t i = 0; i < tensors.size(); ++i) put_rows(tensors[i], once, parts[i]);
}

}  // namespace edgefuse::detail
