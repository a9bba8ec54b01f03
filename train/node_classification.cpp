#include <cmath>
#include <utility>
#include <vector>

#include <edgefuse/core/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/train/dataset_function.h>
#include <edgefuse/train/early_stopping.h>
#include <edgefuse/train/metrics.h>
#include <edgefuse/train/node_classification.h>
#include <edgefuse/train/snapshot.h>
#include <edgefuse/train/timing.h>

namespace edgefuse {
namespace {

bool has_nodes(const Tensor& split) { return split.defined() && split.numel() > 0; }

Tensor as_figure(const Tensor& scalar) { return scalar.to(DType::Float64).unsqueeze(0); }

/// Loss and accuracy on `nodes`, in one tensor, so that the host waits for the device only once.
Tensor score(Module& model, const Dataset& data, const Tensor& nodes) {
  const Tensor logits = predict(model, data).rows(nodes);
  const Tensor labels = data.y.rows(nodes);
  return cat({as_figure(cross_entropy(logits, labels)), as_figure(accuracy(logits, labels))});
}

void check_finite(const EpochStats& stats) {
  if (std::isfinite(stats.train_loss) && std::isfinite(stats.val.value_or(Score{}).loss)) return;
  fail(
      "the loss is not finite at epoch {}: check that the features are, or lower the learning rate",
      stats.epoch);
}

}  // namespace

Tensor train_step(Module& model, Optimizer& optimizer, const Dataset& data) {
  model.train();
  const Tensor logits = model(data.x, data.graph);
  const Tensor loss = cross_entropy(logits.rows(data.train), data.y.rows(data.train));
  optimizer.zero_grad();
  loss.backward();
  optimizer.step();
  return loss.detach();
}

Tensor predict(Module& model, const Dataset& data) {
  model.eval();
  const NoGrad no_grad;
  return model(data.x, data.graph);
}

void check_trainable(const Dataset& data) {
  if (!data.y.defined()) fail("cannot train on {}: it has no labels (y)", data.name);
  if (!has_nodes(data.train)) {
    fail("cannot train on {}: it has no training nodes (train_mask)", data.name);
  }
  const auto labels = data.y.to_vector<int64_t>();
  for (const auto& [split, nodes] :
       {std::pair{"training", data.train}, {"validation", data.val}, {"test", data.test}}) {
    if (!has_nodes(nodes)) continue;
    for (const int64_t node : nodes.to_vector<int64_t>()) {
      if (node >= 0 && node < std::ssize(labels) && labels[node] >= 0) continue;
      fail("cannot train on {}: {} node {} has no label", data.name, split, node);
    }
  }
}

FitResult fit(Module& model, Optimizer& optimizer, const Dataset& data, const FitOptions& options) {
  detail::at_least(1, options.max_epochs, "the number of epochs");
  check_trainable(data);
  const bool validates = has_nodes(data.val);
  detail::DatasetFunction run_epoch(
      data,
      [&](const Dataset& seen) {
        const Tensor loss = as_figure(train_step(model, optimizer, seen));
        return validates ? cat({loss, score(model, seen, seen.val)}) : loss;
      },
      options.compile);

  EarlyStopping stopping(options.patience);
  const detail::Snapshot best_weights({model.named_parameters(), model.named_buffers()});
  std::vector<double> epoch_times;
  FitResult result;
  for (int64_t epoch = 1; epoch <= options.max_epochs && !stopping.should_stop(); ++epoch) {
    std::vector<double> figures;
    const double milliseconds =
        detail::time_call([&] { figures = run_epoch().to_vector<double>(); });
    EpochStats stats{.epoch = epoch, .train_loss = figures[0], .milliseconds = milliseconds};
    if (validates) stats.val = {.loss = figures[1], .accuracy = figures[2]};
    check_finite(stats);
    if (!stats.val || stopping.record(stats.val->loss, stats.val->accuracy)) {
      best_weights.save();
      result.best = stats;
    }
    result.last = stats;
    epoch_times.push_back(stats.milliseconds);
    if (options.on_epoch) options.on_epoch(stats);
  }
  best_weights.restore();
  model.eval();
  result.epoch_ms = median(epoch_times);
  result.compile_seconds = run_epoch.report().compile_seconds;

  if (has_nodes(data.test)) {
    // Compiled although it runs once: in eager mode a large graph's messages may not fit.
    detail::DatasetFunction test(
        data, [&](const Dataset& seen) { return score(model, seen, seen.test); }, options.compile);
    const auto figures = test().to_vector<double>();
    result.test = {.loss = figures[0], .accuracy = figures[1]};
    result.compile_seconds += test.report().compile_seconds;
  }
  return result;
}

}  // namespace edgefuse
