#include <utility>

#include <edgefuse/bench/epoch.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/train/epochs/epochs.h>
#include <edgefuse/train/fit.h>
#include <edgefuse/train/scoring/labels.h>
#include <edgefuse/train/scoring/objective.h>

namespace edgefuse::detail {
namespace {

constexpr int kWarmUpEpochs = 4;

void check_has_an_epoch(const Dataset& data) {
  check_trainable(data);
  if (!has_nodes(data.val)) {
    fail("cannot time an epoch on {}: it has no validation nodes (val_mask)", data.name);
  }
}

}  // namespace

Epoch::Epoch(std::unique_ptr<Module> model, const AdamOptions& adam, const Dataset& data,
             const BenchOptions& options)
    : device_(data.device()),
      model_(std::move(model)),
      function_(
          data,
          [this](const Dataset& seen) {
            if (!adam_) return outputs_in_eval_mode(*model_, seen);
            train_step(*model_, *adam_, seen);
            return Objective(seen.task).figure(outputs_in_eval_mode(*model_, seen).rows(seen.val),
                                               seen.labels().rows(seen.val));
          },
          options.compile) {
  model_->to(device_);
  if (options.inference) return;
  check_has_an_epoch(data);
  adam_.emplace(model_->parameters(), adam);
}

void Epoch::operator()() {
  const Tensor result = function_();
  if (adam_) {
    result.item();
  } else {
    device_.synchronize();
  }
}

void Epoch::warm_up() {
  for (int i = 0; i < kWarmUpEpochs; ++i) (*this)();
}

Profile Epoch::profile(int64_t steps) {
  Profiler profiler(device_, {.schedule = {.warmup = 1}});
  for (int64_t step = 0; step <= steps; ++step) {
    (*this)();
    profiler.step();
  }
  return profiler.stop();
}

Observations observe_epoch(Module& model, const Dataset& data, const BenchOptions& options) {
  Observations seen{.outputs = {{"logits"}}};
  if (!options.inference) {
    seen.outputs = {{"validation logits"}, {"training logits"}, {"loss"}};
    seen.gradients = learned_parameters(model);
  }
  DatasetFunction function(
      data,
      [&](const Dataset& given) -> std::vector<Tensor> {
        if (options.inference) return {outputs_in_eval_mode(model, given)};
        const Tensor evaluated = outputs_in_eval_mode(model, given).rows(given.val);
        model.train();
        const Tensor logits = outputs_for(model, given).rows(given.train);
        const Tensor loss = Objective(given.task).loss(logits, given.labels().rows(given.train));
        std::vector<Tensor> all = grad(loss, tensors_of(seen.gradients));
        all.insert(all.begin(), {evaluated, logits.detach(), loss.detach()});
        return all;
      },
      options.compile);
  record_results(model, options.compile, [&] { return function.all_results(); }, seen);
  return seen;
}

}  // namespace edgefuse::detail
