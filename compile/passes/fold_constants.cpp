#include <algorithm>
#include <map>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/ir/evaluate.h>
#include <edgefuse/compile/passes/fold_constants.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

class Folder {
 public:
  Folder(const Dataflow& flow, Assumptions& assumptions)
      : assumptions_(assumptions), counts_(flow.domains.size()) {}

  Value add(Builder& builder, Node node) {
    Dataflow& flow = builder.flow;
    // Rows that a folded op has counted no longer vary.
    const auto settled = [&](const Domain& domain) { return flow.domains[domain.number].size; };
    substitute(node, settled);
    if (node.is(prim::kCount) && !node.attributes.length.varies())
      return builder.full(node.type, static_cast<double>(node.attributes.length.fixed()));
    if (node.is(prim::kOtherResult) && results_.contains(node.inputs[0]))
      return builder.constant(results_[node.inputs[0]][node.attributes.result]);
    const Domain* counted = node.op->counts_its_rows ? node.attributes.length.domain() : nullptr;
    if (counted != nullptr) {
      std::optional<Size>& bound = flow.domains[counted->number].bound;
      bound = bound.value_or(0).substituted(settled);
    }
    if (!is_foldable(flow, node)) return builder.add(std::move(node));

    const TraceScope eagerly(nullptr);
    const NoGrad no_grad;
    const Inputs results = results_of(flow, node);
    if (node.is(prim::kCheck)) node.type.device.synchronize();  // Its error must not be lost.
    if (counted != nullptr) flow.domains[counted->number] = {counts_[counted->number]};
    if (results.size() == 1) return builder.constant(shared(results[0]));
    const Value first = builder.constant(results[0]);
    results_[first] = results;
    return first;
  }

 private:
  Inputs results_of(const Dataflow& flow, const Node& node) {
    Inputs inputs;
    for (const Value input : node.inputs)
      inputs.push_back(flow[input].is(ir::kInput) ? assumptions_.fix(flow, input)
                                                  : results_of(flow, flow[input])[0]);
    // What builds a graph takes no view.
    if (node.op->other_results != nullptr) std::ranges::transform(inputs, inputs.begin(), packed);
    return evaluate(node, inputs, flow, counts_);
  }

  bool is_foldable(const Dataflow& flow, const Node& node) const {
    if (node.op->opaque || node.kind() == Kind::Internal || node.kind() == Kind::Random ||
        is_view(node.kind()) || node.width() > 1 || node.attributes.segments.varies() ||
        (node.rows().varies() && !node.op->counts_its_rows)) {
      return false;
    }
    bool reads_data = false;
    for (const Value input : node.inputs) {
      if (flow[input].rows().varies()) return false;
      const Value root = strip_views(flow, input);
      if (flow[root].is_a_formula()) continue;
      if (!assumptions_.could_fix(flow, root)) return false;
      reads_data = true;
    }
    return reads_data;
  }

  // Equal indices become one tensor, so that the ops over them can share a sweep.
  Tensor shared(const Tensor& value) {
    if (value.dtype() != DType::Int32 || value.dim() != 1) return value;
    for (const Tensor& known : indices_) {
      if (known.size(0) == value.size(0) && ne(known, value).sum().item() == 0) return known;
    }
    return indices_.emplace_back(value);
  }

  Assumptions& assumptions_;
  std::vector<int64_t> counts_;
  std::map<Value, Inputs> results_;  ///< Of folded ops that have several, by the first.
  Inputs indices_;
};

}  // namespace

Dataflow fold_constants(const Dataflow& flow, Assumptions& assumptions) {
  Folder folder(flow, assumptions);
  Dataflow folded = rewrite(
      flow, [&](Builder& builder, Node node) { return folder.add(builder, std::move(node)); });
  std::erase_if(folded.checks, [&](Value check) { return !folded[check].is(prim::kCheck); });
  return without_dead_code(folded);
}

}  // namespace edgefuse::detail
