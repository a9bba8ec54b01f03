#include <algorithm>

#include <fmt/ranges.h>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/module/eval_scope.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/typed_tables.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/models/model_traits.h>
#include <edgefuse/train/checkpoint/model_metadata.h>
#include <edgefuse/train/epochs/sampled_outputs.h>

namespace edgefuse::detail {
namespace {

int64_t hops_of(const ConvStack& model) {
  return model.architecture() == Architecture::LightGCN ? model.options().layers
                                                        : model.num_layers();
}

}  // namespace

SampledOutputs::SampledOutputs(Module& model, const Dataset& data, const BatchSource& source,
                               const std::vector<int64_t>& fanout, int64_t batch_size,
                               const CompileOptions& options)
    : all_nodes_(data.num_nodes()),
      batch_size_(std::min(at_least(1, batch_size, "the batch size"), all_nodes_)),
      batches_(data, source, source.plan(fanout), {batch_size_}, 0),
      batch_(
          [this, &model](const Tensor& seeds) {
            model.eval();
            const NoGrad no_grad;
            const Batch batch = batches_.around({seeds});
            return outputs_of(model, batch).rows(batch.seeds);
          },
          for_batches(options)) {}

Tensor SampledOutputs::operator()(const Tensor& nodes, const Team& team) {
  const int64_t count = nodes.numel();
  Tensor own;
  for (int64_t first = 0; first < count; first += batch_size_) {
    // All take the first, to learn the outputs' shape.
    const bool is_mine = first / batch_size_ % team.size() == team.rank();
    if (!is_mine && first > 0) continue;
    const Tensor seeds = nodes.slice(0, first, std::min(first + batch_size_, count));
    batches_.prepare({seeds});
    const Tensor outputs = batch_(seeds).to(Device::cpu());
    if (first == 0) own = zeros(with_rows(outputs.shape(), count), like(outputs));
    if (is_mine) own.slice(0, first, first + seeds.numel()).assign(outputs);
  }
  return scatter(team.all_reduce(own), nodes.to(Device::cpu()), all_nodes_);
}

void check_can_sample(const Module& model, const std::vector<int64_t>& fanout) {
  const auto* stack = dynamic_cast<const ConvStack*>(&model);
  if (stack == nullptr) return;
  if (stack->architecture() != Architecture::LightGCN) HopByHop::check(*stack);
  if (hops_of(*stack) == std::ssize(fanout)) return;
  fail("the model has {} layers, so it needs a fan-out for each of as many hops, and not {}",
       hops_of(*stack), fmt::join(fanout, ","));
}

std::vector<int64_t> fanout_by_time(const Module& model, const Dataset& data) {
  constexpr int64_t kLatestEdges = 10;
  const auto* stack = dynamic_cast<const ConvStack*>(&model);
  if (stack != nullptr) {
    concerning("to hide its future, each row is judged on a sample, unless you give --time none",
               [&] { HopByHop::check(*stack); });
    const LoadOptions trained = metadata_of(*stack).preprocessing.value_or(LoadOptions());
    if (!trained.fanout.empty()) return trained.fanout;
  }
  if (!data.preprocessing.fanout.empty()) return data.preprocessing.fanout;
  if (stack == nullptr)
    fail(
        "each node of {} may see only what came before it, so a model of your own needs a fan-out "
        "for each layer: set Dataset::preprocessing.fanout",
        data.name);
  std::vector<int64_t> usual(hops_of(*stack), kLatestEdges);
  return usual;
}

Tensor predict_by_time(Module& model, const Dataset& data, int64_t batch_size,
                       const CompileOptions& options) {
  const EvalScope scope(model);
  const std::vector<int64_t> fanout = fanout_by_time(model, data);
  check_can_sample(model, fanout);
  const auto [first, end] = labelled_type_or_all(data);
  SampledOutputs outputs(model, data, {data, model}, fanout, batch_size, options);
  return outputs(first + arange(end - first, data.device())).to(data.device());
}

}  // namespace edgefuse::detail
