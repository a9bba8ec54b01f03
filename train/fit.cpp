#include <cmath>
#include <utility>
#include <vector>

#include <edgefuse/core/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/tensor_names.h>
#include <edgefuse/train/dataset_function.h>
#include <edgefuse/train/early_stopping.h>
#include <edgefuse/train/fit.h>
#include <edgefuse/train/metrics.h>
#include <edgefuse/train/objective.h>
#include <edgefuse/train/resume.h>
#include <edgefuse/train/snapshot.h>
#include <edgefuse/train/timing.h>

namespace edgefuse {
namespace {

using detail::Objective;

bool has_nodes(const Tensor& split) { return split.defined() && split.numel() > 0; }

Tensor as_figure(const Tensor& scalar) { return scalar.to(DType::Float64).unsqueeze(0); }

Tensor update(Module& model, Optimizer& optimizer, const Dataset& data, const Objective& objective,
              double clip_norm) {
  model.train();
  const Tensor outputs = model(data.x, data.graph, data.edge_weight, data.edge_attr);
  const Tensor loss = objective.loss(outputs.rows(data.train), data.y.rows(data.train));
  optimizer.zero_grad();
  loss.backward();
  if (clip_norm != 0) clip_grad_norm(model.parameters(), clip_norm);
  optimizer.step();
  return loss.detach();
}

detail::TensorMap by_name(const std::vector<NamedTensor>& tensors) {
  detail::TensorMap map;
  for (const auto& [name, tensor] : tensors) map[name] = tensor;
  return map;
}

class Training {
 public:
  Training(Module& model, Optimizer& optimizer, const Dataset& data, const FitOptions& options)
      : model_(model),
        optimizer_(optimizer),
        data_(data),
        options_(options),
        objective_(data, options.class_weights),
        stopping_(options.patience),
        scheduler_(options.schedule, options.max_epochs),
        best_weights_({detail::state_of(model)}) {}

  FitResult run() {
    if (!options_.checkpoint.empty()) detail::check_writable(options_.checkpoint);
    if (!options_.checkpoint.empty() || !options_.resume.empty())
      run_ = detail::describe_run(model_, optimizer_, data_, options_);
    if (!options_.resume.empty()) resume(load_checkpoint(options_.resume));
    detail::DatasetFunction epoch(
        data_, [this](const Dataset& seen) { return figures_of_an_epoch(seen); }, options_.compile);
    Stopwatch since_saved;
    while (result_.last.epoch < options_.max_epochs && !stopping_.should_stop() &&
           !result_.interrupted) {
      const EpochStats stats = run_epoch(epoch);
      if (record(stats)) best_weights_.save();
      if (options_.on_epoch) options_.on_epoch(stats);
      if (options_.on_epoch && !scheduler_.is_active()) lr_.reset();
      result_.interrupted = options_.interrupted && options_.interrupted();
      if (since_saved.seconds() < options_.save_seconds) continue;
      save();
      since_saved = {};
    }
    save();
    best_weights_.restore();
    model_.eval();
    std::vector<double> times;
    times.reserve(result_.history.size());
    for (const EpochStats& stats : result_.history) times.push_back(stats.milliseconds);
    result_.epoch_ms = median(times);
    result_.compile_seconds = epoch.report().compile_seconds;
    if (!result_.interrupted) evaluate();
    return std::move(result_);
  }

 private:
  // In one tensor, so that the host waits for the device only once.
  Tensor figures_of_an_epoch(const Dataset& seen) {
    Tensor loss = as_figure(update(model_, optimizer_, seen, objective_, options_.clip_norm));
    if (!validates_) return loss;
    const Tensor outputs = predict(model_, seen).rows(seen.val);
    const Tensor labels = seen.y.rows(seen.val);
    return cat({loss, as_figure(objective_.loss(outputs, labels)),
                as_figure(objective_.figure(outputs, labels))});
  }

  Score score_of(double loss, double figure) const {
    return data_.task == Task::Regression ? Score{.loss = loss, .mae = figure}
                                          : Score{.loss = loss, .accuracy = figure};
  }

  EpochStats run_epoch(detail::DatasetFunction& epoch) {
    if (const double due = first_lr_ * scheduler_.share(); scheduler_.is_active() && lr_ != due)
      optimizer_.set_learning_rate(lr_.emplace(due));
    if (!lr_) lr_ = optimizer_.learning_rate();
    std::vector<double> figures;
    const double milliseconds = detail::time_call([&] { figures = epoch().to_vector<double>(); });
    EpochStats stats{.epoch = result_.last.epoch + 1,
                     .train_loss = figures[0],
                     .lr = *lr_,
                     .milliseconds = milliseconds};
    if (validates_) stats.val = score_of(figures[1], figures[2]);
    if (std::isfinite(stats.train_loss) && std::isfinite(stats.val.value_or(Score{}).loss))
      return stats;
    fail(
        "the loss is not finite at epoch {}: check that the features are, or lower the learning "
        "rate",
        stats.epoch);
  }

  /// Returns whether its weights are the ones to keep.
  bool record(const EpochStats& stats) {
    result_.history.push_back(result_.last = stats);
    scheduler_.end_epoch(stats.val ? stats.val->loss : stats.train_loss);
    // The other tasks go by their loss alone.
    const bool is_best =
        !stats.val ||
        stopping_.record(stats.val->loss, data_.task == Task::Classification ? stats.val->accuracy
                                                                             : -stats.val->loss);
    if (is_best) result_.best = stats;
    return is_best;
  }

  void resume(const Checkpoint& saved) {
    detail::concerning(options_.resume.string(), [&] {
      detail::check_resumable(saved, run_);
      detail::assign_by_name(best_weights_.saved(), saved.weights);
      detail::assign_by_name(optimizer_.state(), saved.progress.optimizer);
      detail::assign_by_name(detail::state_of(model_), saved.progress.weights);
    });
    detail::random_counter() = saved.progress.random_counter;
    for (const EpochStats& stats : saved.history) record(stats);
  }

  void save() {
    if (options_.checkpoint.empty()) return;
    run_.weights = by_name(best_weights_.saved());
    run_.history = result_.history;
    run_.progress.weights = by_name(detail::state_of(model_));
    run_.progress.optimizer = by_name(optimizer_.state());
    run_.progress.random_counter = detail::random_counter();
    save_checkpoint(run_, options_.checkpoint);
  }

  void evaluate() {
    if (!validates_ && !has_nodes(data_.test)) return;
    // Compiled although it runs once: in eager mode a large graph's messages may not fit.
    detail::DatasetFunction all_outputs(
        data_, [this](const Dataset& seen) { return predict(model_, seen); }, options_.compile);
    const Tensor all = all_outputs();
    result_.compile_seconds += all_outputs.report().compile_seconds;
    for (const auto& [nodes, score] :
         {std::pair{data_.val, &result_.val}, {data_.test, &result_.test}}) {
      if (!has_nodes(nodes)) continue;
      const Tensor outputs = all.rows(nodes);
      const Tensor labels = data_.y.rows(nodes);
      Score& figures = score->emplace(score_of(objective_.loss(outputs, labels).item(),
                                               objective_.figure(outputs, labels).item()));
      if (data_.task == Task::Regression) continue;
      figures.macro_f1 = macro_f1(outputs, labels);
      figures.roc_auc = roc_auc(outputs, labels);
    }
  }

  Module& model_;
  Optimizer& optimizer_;
  const Dataset& data_;
  const FitOptions& options_;
  bool validates_ = has_nodes(data_.val);
  double first_lr_ = optimizer_.learning_rate();
  std::optional<double> lr_;  ///< The optimiser's, if it is known without asking the device.
  Objective objective_;
  EarlyStopping stopping_;
  detail::Scheduler scheduler_;
  detail::Snapshot best_weights_;
  Checkpoint run_;
  FitResult result_;
};

}  // namespace

FitResult fit(Module& model, Optimizer& optimizer, const Dataset& data, const FitOptions& options) {
  detail::at_least(1, options.max_epochs, "the number of epochs");
  check_trainable(data);
  return Training(model, optimizer, data, options).run();
}

Tensor train_step(Module& model, Optimizer& optimizer, const Dataset& data) {
  return update(model, optimizer, data, Objective(data.task), 0);
}

Tensor predict(Module& model, const Dataset& data) {
  model.eval();
  const NoGrad no_grad;
  return model(data.x, data.graph, data.edge_weight, data.edge_attr);
}

std::vector<double> balanced_class_weights(const Dataset& data) {
  check_trainable(data);
  if (data.task == Task::Regression) fail("regression has no classes to weigh");
  const Tensor y = data.y.rows(data.train);
  const auto count = [](const Tensor& flags) { return flags.to(DType::Float64).sum(0); };
  if (data.task == Task::MultiLabel)
    return (maximum(count(eq(y, 0)), 1) / maximum(count(eq(y, 1)), 1)).to_vector<double>();
  const Tensor sizes = scatter(full_like(y, 1), y, data.num_classes()).to(DType::Float64);
  return where(sizes > 0, y.size(0) / (count(sizes > 0) * sizes), 1).to_vector<double>();
}

void check_trainable(const Dataset& data) {
  if (!data.y.defined()) {
    fail("cannot train on {}: {}", data.name,
         data.graph_y.defined()
             ? "its labels are for whole graphs, not for nodes"
             : "it has no labels. Name a table's column with --label; in arrays they are y");
  }
  if (data.y.dim() != (data.task == Task::Classification ? 1 : 2) ||
      data.y.size(0) != data.num_nodes()) {
    fail("cannot train on {}: labels of shape {} do not suit {} on {} nodes", data.name,
         to_string(data.y.shape()), to_string(data.task), data.num_nodes());
  }
  if (!has_nodes(data.train))
    fail("cannot train on {}: it has no training nodes with a label", data.name);
  const auto labelled = detail::is_labelled(data.y).to_vector<bool>();
  for (const auto& [split, nodes] :
       {std::pair{"training", data.train}, {"validation", data.val}, {"test", data.test}}) {
    if (!has_nodes(nodes)) continue;
    for (const int64_t node : nodes.to_vector<int64_t>()) {
      if (node >= 0 && node < std::ssize(labelled) && labelled[node]) continue;
      fail("cannot train on {}: {} node {} has no label", data.name, split, node);
    }
  }
}

}  // namespace edgefuse
