#include <algorithm>

#include <edgefuse/compile/ir/evaluate.h>
#include <edgefuse/compile/passes/rows/stored_shape.h>
#include <edgefuse/compile/tune/specialise.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

// Computes what a flow's early stages do, with eager kernels.
class EarlyValues {
 public:
  EarlyValues(const Dataflow& flow, const ExampleCall& example)
      : values_(flow.size()), counts_(example.counts) {
    const NoGrad no_grad;
    counts_.resize(flow.domains.size());
    const std::vector<Stage> stages = stages_of(flow);
    for (Value value = 0; value < flow.size(); ++value) {
      if (stages[value] != Stage::Call) values_[value] = compute(flow, flow[value], example);
    }
  }

  Tensor of(Value value) const {
    return values_[value].empty() ? Tensor() : values_[value].front();
  }
  Size size_of(const Domain& domain) const {
    return domain.now || counted_.contains(domain.number) ? Size(counts_[domain.number])
                                                          : Size(domain);
  }

 private:
  Inputs compute(const Dataflow& flow, const Node& node, const ExampleCall& example) {
    if (node.is(ir::kInput)) {
      const Source& source = flow.sources[node.attributes.source];
      const Tensor given =
          source.tensor.defined() ? source.tensor : example.source(node.attributes.source);
      return given.defined() ? Inputs{to_stored(given, source.shape)} : Inputs{};
    }
    const auto is_unknown = [&](const Domain& domain) { return size_of(domain).varies(); };
    if (node.kind() == Kind::Internal ||
        (!node.op->counts_its_rows && std::ranges::any_of(node.domains(), is_unknown)))
      return {};
    Inputs inputs;
    for (const Value input : node.inputs) {
      if (!inputs.emplace_back(of(input)).defined()) return {};
      inputs.back() = packed(inputs.back());
    }
    if (node.is(prim::kOtherResult)) return {values_[node.inputs[0]][node.attributes.result]};
    if (node.op->counts_its_rows) counted_.insert(node.attributes.length.domain()->number);
    return evaluate(node, inputs, flow, counts_);
  }

  std::vector<Inputs> values_;
  std::vector<int64_t> counts_;
  std::set<int> counted_;
};

}  // namespace

void specialise(Dataflow& flow, Launches& launches, const ExampleCall& example) {
  // With no rows, there would be nothing to time.
  for (const RowDomain& domain : flow.domains) {
    if (domain.size.now() == 0) return;
  }
  const EarlyValues early(flow, example);
  const auto size_of = [&](const Domain& domain) {
    const Size size = early.size_of(domain);
    return size == 0 ? Size(domain) : size;
  };
  for (Value value = 0; value < flow.size(); ++value) {
    Node& node = flow.nodes[value];
    substitute(node, size_of);
    const Tensor index = early.of(value);
    if (!index.defined() || index.dtype() != DType::Int32 || node.is(prim::kReshape) ||
        node.rows().varies())
      continue;
    node = {&ir::kInput, {}, {.source = static_cast<int>(flow.sources.size())}, node.type};
    flow.sources.push_back({.role = Source::Role::Constant, .tensor = index.clone()});
  }
  for (Launch& launch : launches.in_order) {
    if (launch.body) launch.body->space.rows = launch.body->space.rows.substituted(size_of);
  }
}

}  // namespace edgefuse::detail
