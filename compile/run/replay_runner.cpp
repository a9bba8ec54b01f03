#include <algorithm>
#include <map>

#include <edgefuse/compile/inspect/print.h>
#include <edgefuse/compile/ir/evaluate.h>
#include <edgefuse/compile/run/runner.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

class ReplayRunner final : public Runner {
 public:
  explicit ReplayRunner(Dataflow flow) : flow_(std::move(flow)), last_use_(flow_.size(), -1) {
    for (Value value = 0; value < flow_.size(); ++value) {
      if (flow_[value].is(ir::kInput)) used_.push_back(flow_[value].attributes.source);
      for (const Value input : flow_[value].inputs) last_use_[input] = value;
    }
    for (const Value root : flow_.roots()) last_use_[root] = flow_.size();
    for (const Update& update : flow_.updates) used_.push_back(update.source);
  }

  const std::vector<Source>& sources() const override { return flow_.sources; }
  const std::vector<int>& sources_used() const override { return used_; }

  std::vector<Tensor> run(std::vector<Tensor> sources, Counts& counts) override {
    const NoGrad no_grad;
    std::vector<Tensor> values(flow_.size());
    std::map<Value, Inputs> several;  // The results of ops that have more than one.
    for (Value value = 0; value < flow_.size(); ++value) {
      const Node& node = flow_[value];
      Inputs inputs;
      for (const Value input : node.inputs) inputs.push_back(values[input]);
      if (node.is(ir::kInput)) {
        values[value] = sources[node.attributes.source];
      } else if (node.is(prim::kOtherResult)) {
        values[value] = several.at(node.inputs[0])[node.attributes.result];
      } else {
        const Inputs all = evaluate(node, inputs, flow_, counts);
        values[value] = all.front();
        if (all.size() > 1) several[value] = all;
      }
      for (const Value input : node.inputs) {
        if (last_use_[input] == value) values[input] = {};
      }
    }
    // Copies all round, since any of these may be a view of a source that is about to change.
    std::vector<Tensor> results;
    std::vector<Tensor> contents;
    results.reserve(flow_.results.size());
    contents.reserve(flow_.updates.size());
    for (const Value result : flow_.results) results.push_back(values[result].clone());
    for (const Update& update : flow_.updates) contents.push_back(values[update.value].clone());
    for (size_t i = 0; i < contents.size(); ++i)
      sources[flow_.updates[i].source].assign(contents[i]);
    return results;
  }

  int64_t captures_made() const override { return 0; }

  void describe(CompileReport& report) const override {
    Counts expected;
    for (const RowDomain& domain : flow_.domains) expected.push_back(domain.size.expected());
    for (const Node& node : flow_.nodes) {
      if (!node.computes()) continue;
      ++report.ops;
      report.kernels.push_back(op_name(node));
      report.buffers.push_back(node.type.shape.at(expected));
    }
  }

  std::string explain() const override {
    return "Replayed with an eager kernel for each op:\n" + to_text(flow_);
  }

 private:
  Dataflow flow_;
  std::vector<Value> last_use_;
  std::vector<int> used_;
};

}  // namespace

std::unique_ptr<Runner> replay_runner(Dataflow flow) {
  return std::make_unique<ReplayRunner>(std::move(flow));
}

}  // namespace edgefuse::detail
