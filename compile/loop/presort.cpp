#include <edgefuse/compile/loop/presort.h>
#include <edgefuse/core/autograd/autograd.h>

namespace edgefuse::detail::loop {

void Presorter::apply_to(Body& body) {
  if (!body.sweep) return;
  const Value permutation = body.sweep->permutation;
  for (Instruction& load : body.instructions) {
    if (load.code != Code::Load || load.index.terms.size() != 1 || load.index.constant != 0)
      continue;
    const auto [id, factor] = *load.index.terms.begin();
    if (factor != 1 || body[id].buffer != permutation ||
        flow_[load.buffer].numel() != flow_[permutation].rows()) {
      continue;
    }
    // A copy pays only if more kernels or calls read it than the one that makes it.
    const Stage stage = std::max(stages_[load.buffer], stages_[permutation]);
    const bool is_early = stage < stages_[body.stores.front().buffer] &&
                          flow_[load.buffer].rows() == flow_[permutation].rows();
    if (!is_early && !is_constant(load.buffer, permutation)) continue;
    load.index = body[id].index;
    load.buffer = sorted(load.buffer, permutation);
  }
}

bool Presorter::is_constant(Value vector, Value permutation) const {
  return assumptions_.could_fix(flow_, permutation) && assumptions_.could_fix(flow_, vector);
}

Value Presorter::sorted(Value vector, Value permutation) {
  const auto [entry, is_new] = copies_.try_emplace({vector, permutation});
  if (is_new && !is_constant(vector, permutation)) {
    flow_.nodes.push_back(
        {&prim::kGather, {vector, permutation}, {}, flow_[vector].type, flow_[permutation].origin});
    entry->second = flow_.size() - 1;
  } else if (is_new) {
    const NoGrad no_grad;
    const Tensor copy = apply(prim::kGather, {assumptions_.fix(flow_, vector).flatten(),
                                              assumptions_.fix(flow_, permutation)});
    entry->second = flow_.add_constant(copy);
  }
  return entry->second;
}

}  // namespace edgefuse::detail::loop
