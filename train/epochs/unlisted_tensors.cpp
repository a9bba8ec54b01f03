#include <unordered_set>

#include <edgefuse/core/autograd/sparse_grad.h>
#include <edgefuse/core/autograd/tape.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/train/epochs/unlisted_tensors.h>

namespace edgefuse::detail {

void refuse_unlisted_tensors(const Tensor& loss, const Module& model, const Optimizer& optimizer) {
  if (!loss.requires_grad()) return;
  std::unordered_set<const TensorImpl*> listed;
  for (const Tensor& parameter : model.parameters()) listed.insert(&parameter.impl());
  for (const Tensor& parameter : optimizer.parameters()) listed.insert(&parameter.impl());
  for (const Tensor& reached : leaves_of(loss)) {
    const Tensor& leaf = reached.impl().lookup ? reached.impl().lookup->table : reached;
    // Positions that forces are taken by, and a compiled step's arguments, are inputs.
    if (listed.contains(&leaf.impl()) || leaf.impl().is_input_of_grad || is_traced(leaf)) continue;
    fail(
        "the loss depends on a learnable {} tensor that is not among the model's parameters(), so "
        "it would be neither trained nor saved. In the model, build each layer with child() and "
        "each tensor with parameter(); if it is meant to stay fixed, call set_requires_grad(false) "
        "on it",
        to_string(type_of(leaf)));
  }
}

}  // namespace edgefuse::detail
