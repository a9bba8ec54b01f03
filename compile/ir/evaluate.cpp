#include <edgefuse/compile/ir/evaluate.h>

namespace edgefuse::detail {

Inputs evaluate(const Node& node, const Inputs& inputs, const Dataflow& flow,
                std::span<int64_t> counts) {
  const Domain* counted = node.op->counts_its_rows ? node.attributes.length.domain() : nullptr;
  if (counted != nullptr)
    counts[counted->number] = flow.domains[counted->number].bound.value_or(0).at(counts);
  Node plain = node;
  substitute(plain, [&](const Domain& domain) { return counts[domain.number]; });
  if (node.op->other_results == nullptr && counted == nullptr)
    return {apply(*node.op, inputs, plain.attributes)};
  Inputs results = apply_all(*node.op, inputs, plain.attributes);
  if (counted != nullptr) counts[counted->number] = results.front().size(0);
  return results;
}

void substitute(Node& node, const std::function<Size(const Domain&)>& size_of) {
  Attributes& attributes = node.attributes;
  for (Dims* shape : {&node.type.shape, &attributes.shape}) {
    for (Size& size : *shape) size = size.substituted(size_of);
  }
  for (Size* size : {&attributes.begin, &attributes.length, &attributes.segments})
    *size = size->substituted(size_of);
}

}  // namespace edgefuse::detail
