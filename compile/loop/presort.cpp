#include <edgefuse/compile/loop/presort.h>
#include <edgefuse/core/autograd/autograd.h>

namespace edgefuse::detail::loop {

void Presorter::apply_to(Body& body) {
  if (!body.sweep || !assumptions_.could_fix(flow_, body.sweep->permutation)) return;
  const Value permutation = body.sweep->permutation;
  for (Instruction& load : body.instructions) {
    if (load.code != Code::Load || load.index.terms.size() != 1 || load.index.constant != 0)
      continue;
    const auto [id, factor] = *load.index.terms.begin();
    if (factor != 1 || body[id].buffer != permutation ||
        flow_[load.buffer].numel() != body.sweep->edges ||
        !assumptions_.could_fix(flow_, load.buffer)) {
      continue;
    }
    load.index = body[id].index;
    load.buffer = sorted(load.buffer, permutation);
  }
}

Value Presorter::sorted(Value vector, Value permutation) {
  const auto [entry, is_new] = copies_.try_emplace({vector, permutation});
  if (is_new) {
    const NoGrad no_grad;
    const Tensor copy = apply(prim::kGather, {assumptions_.fix(flow_, vector).flatten(),
                                              assumptions_.fix(flow_, permutation)});
    entry->second = flow_.add_constant(copy);
  }
  return entry->second;
}

}  // namespace edgefuse::detail::loop
