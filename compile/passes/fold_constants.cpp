#include <algorithm>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/fold_constants.h>
#include <edgefuse/core/autograd.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

Tensor evaluate(const Dataflow& flow, const Node& node, Assumptions& assumptions) {
  Inputs inputs;
  for (const Value input : node.inputs) {
    inputs.push_back(flow[input].is(ir::kInput) ? assumptions.fix(flow, input)
                                                : evaluate(flow, flow[input], assumptions));
  }
  return apply(*node.op, inputs, node.attributes);
}

bool is_foldable(const Dataflow& flow, const Node& node, const Assumptions& assumptions) {
  if (node.op->opaque || node.kind() == Kind::Internal || node.kind() == Kind::Random ||
      is_view(node.kind()) || row_width(node.type.shape) > 1 || flow.varies(node.rows())) {
    return false;
  }
  bool reads_data = false;
  for (const Value input : node.inputs) {
    if (flow.varies(flow[input].rows())) return false;
    const Value root = strip_views(flow, input);
    if (flow[root].is_a_formula()) continue;
    if (!assumptions.could_fix(flow, root)) return false;
    reads_data = true;
  }
  return reads_data;
}

}  // namespace

bool Assumptions::could_fix(const Dataflow& flow, Value input) const {
  if (!is_unchanging(flow, input)) return false;
  const Node& node = flow[input];
  if (flow.is_constant(input)) return true;
  return !node.type.shape.empty() &&
         (!is_floating(node.type.dtype) || (node.rows() > 1 && node.numel() == node.rows()));
}

bool Assumptions::is_unchanging(const Dataflow& flow, Value input) const {
  const Source* source = flow.source_of(input);
  if (source == nullptr) return false;
  if (source->role == Source::Role::Constant) return true;
  if (source->role != Source::Role::Closure ||
      flow.is_written(static_cast<int>(flow[input].attributes.begin)))
    return false;
  const auto& storage = source->tensor.impl().storage;
  const auto is_learned = [&](const Source& other) {
    return other.tensor.defined() && other.tensor.impl().storage == storage &&
           other.tensor.requires_grad();
  };
  return std::ranges::none_of(flow.sources, is_learned) &&
         std::ranges::none_of(changeable_,
                              [&](const auto& seen) { return seen.lock() == storage; });
}

Tensor Assumptions::fix(const Dataflow& flow, Value input) {
  const Tensor& tensor = flow.source_of(input)->tensor;
  const auto& storage = tensor.impl().storage;
  const std::pair entry{storage, storage->version};
  if (flow.source_of(input)->role == Source::Role::Closure &&
      std::ranges::find(versions_, entry) == versions_.end()) {
    versions_.push_back(entry);
  }
  return tensor;
}

std::vector<std::shared_ptr<Storage>> Assumptions::broken() const {
  std::vector<std::shared_ptr<Storage>> changed;
  for (const auto& [storage, version] : versions_) {
    if (storage->version != version) changed.push_back(storage);
  }
  return changed;
}

Dataflow fold_constants(const Dataflow& flow, Assumptions& assumptions) {
  Dataflow folded = rewrite(flow, [&](Builder& builder, Node node) {
    if (!is_foldable(builder.flow, node, assumptions)) return builder.add(std::move(node));
    const TraceScope eagerly(nullptr);
    const NoGrad no_grad;
    const Tensor value = evaluate(builder.flow, node, assumptions);
    if (node.is(prim::kCheck)) value.device().synchronize();  // Its error must not be lost.
    return builder.constant(value);
  });
  std::erase_if(folded.checks, [&](Value check) { return !folded[check].is(prim::kCheck); });
  return without_dead_code(folded);
}

}  // namespace edgefuse::detail
