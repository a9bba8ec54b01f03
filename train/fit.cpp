#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include <fmt/ranges.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/models/model_settings.h>
#include <edgefuse/layers/weights/tensor_names.h>
#include <edgefuse/train/checkpoint/checkpoint_writer.h>
#include <edgefuse/train/checkpoint/format_1.h>
#include <edgefuse/train/checkpoint/model_metadata.h>
#include <edgefuse/train/checkpoint/resume.h>
#include <edgefuse/train/checkpoint/snapshot.h>
#include <edgefuse/train/epochs/epochs.h>
#include <edgefuse/train/fit.h>
#include <edgefuse/train/job/team.h>
#include <edgefuse/train/optim/scheduler.h>
#include <edgefuse/train/scoring/epoch_selector.h>
#include <edgefuse/train/scoring/labels.h>
#include <edgefuse/train/then_undo.h>
#include <edgefuse/train/timing.h>

namespace edgefuse {
namespace {

using detail::has_nodes;

detail::TensorMap by_name(const std::vector<NamedTensor>& tensors) {
  detail::TensorMap map;
  for (const auto& [name, tensor] : tensors) map[name] = tensor;
  return map;
}

bool begun_in_format_1(const std::optional<Checkpoint>& saved) {
  return saved && saved->settings.contains(detail::kBegunInFormat1);
}

Select select_for(const Dataset& data, const FitOptions& options,
                  const std::optional<Checkpoint>& resumed) {
  if (options.select) return *options.select;
  if (!resumed) return detail::default_select(data, options);
  return detail::concerning(options.resume.string(), [&] {
    return detail::enum_setting(resumed->settings, "select", Select::LossAndAccuracy);
  });
}

class Training {
 public:
  Training(Module& model, Optimizer& optimizer, const Dataset& data, const FitOptions& options,
           const std::optional<Checkpoint>& resumed)
      : model_(model),
        optimizer_(optimizer),
        data_(data),
        options_(options),
        resumed_(resumed),
        objective_(data, options.class_weights),
        select_(select_for(data, options, resumed)),
        selector_(select_, data.task, options.patience),
        scheduler_(options.schedule, options.max_epochs),
        best_weights_({detail::state_of(model)}) {}

  FitResult run() {
    detail::then_undo([&] { train(); }, [&] { give_back_the_rate(); });
    return std::move(result_);
  }

 private:
  struct State {
    detail::Snapshot tensors;
    uint64_t random_counter = 0;
  };

  void train() {
    begin();
    const detail::FitParts parts{model_,
                                 optimizer_,
                                 data_,
                                 options_,
                                 objective_,
                                 wants_host_figures(),
                                 begun_in_format_1(resumed_)};
    const std::unique_ptr<detail::Epochs> epochs = epochs_for(parts);
    Stopwatch since_saved;
    while (result_.last.epoch < options_.max_epochs && !selector_.should_stop() &&
           !result_.interrupted) {
      const EpochStats stats = run_epoch(*epochs);
      if (!is_finite(stats)) give_up_at(stats.epoch);
      if (record(stats)) best_weights_.save();
      remember_state();
      if (options_.on_epoch) options_.on_epoch(stats);
      if (options_.on_epoch && !scheduler_.is_active()) lr_.reset();
      result_.interrupted = team_.any(options_.interrupted && options_.interrupted());
      if (since_saved.seconds() < options_.save_seconds) continue;
      save();
      since_saved = {};
    }
    save();
    team_.wait();  // Once one process has ended, mpirun may end the one that is saving.
    best_weights_.restore();
    model_.eval();
    std::vector<double> times;
    times.reserve(result_.history.size());
    for (const EpochStats& stats : result_.history) times.push_back(stats.milliseconds);
    result_.epoch_ms = median(times);
    if (!result_.interrupted) evaluate(*epochs);
    if (!result_.val && result_.test && !std::isfinite(result_.test->loss))
      give_up_at(result_.last.epoch);
    result_.compile_seconds = epochs->compile_seconds();
  }

  void give_back_the_rate() {
    if (scheduler_.is_active()) optimizer_.set_learning_rate(first_lr_);
  }

  // A link task has its AUC anyway.
  bool wants_host_figures() const {
    return detail::needs_outputs(select_) &&
           !(data_.task == Task::Link && select_ == Select::RocAuc);
  }

  void begin() {
    if (!options_.checkpoint.empty() && team_.rank() == 0) writer_.emplace(options_);
    if (writer_ || resumed_ || team_.size() > 1)
      run_ = detail::describe_run(model_, optimizer_, data_, options_, select_);
    // The rate that a schedule starts from may have been set since the optimiser was built.
    if (scheduler_.is_active()) run_.settings["lr"] = fmt::to_string(first_lr_);
    if (resumed_) resume(*resumed_);
    detail::attach_metadata(model_, {data_.task, data_.class_names, data_.preprocessing});
    team_.check_alike(to_string(data_.device()),
                      "their device: each needs a GPU of its own, or all the CPU");
    team_.check_alike(run_.progress.data_checksum, "their data");
    team_.check_alike(
        fmt::format("{} {} {}", run_.settings, detail::random_counter(), result_.last.epoch),
        "their settings, seed or checkpoint");
    team_.broadcast(detail::state_of(model_));
  }

  EpochStats run_epoch(detail::Epochs& epochs) {
    if (const double due = first_lr_ * scheduler_.share(); scheduler_.is_active() && lr_ != due)
      optimizer_.set_learning_rate(lr_.emplace(due));
    if (!lr_) lr_ = optimizer_.learning_rate();
    const Stopwatch stopwatch;
    EpochStats stats = epochs.run();
    stats.milliseconds = stopwatch.milliseconds();
    stats.epoch = result_.last.epoch + 1;
    stats.lr = *lr_;
    return stats;
  }

  static bool is_finite(const EpochStats& stats) {
    return std::isfinite(stats.train_loss) && std::isfinite(stats.val.value_or(Score{}).loss);
  }

  void remember_state() {
    if (!writer_) return;
    if (!has_nodes(data_.val)) std::swap(recent_[0], recent_[1]);
    if (!recent_[0])
      recent_[0] = State{detail::Snapshot({detail::state_of(model_), optimizer_.state()})};
    recent_[0]->tensors.save();
    recent_[0]->random_counter = detail::random_counter();
  }

  // Without validation, only the next epoch's loss shows that an epoch's weights are good.
  bool go_back_to_a_good_epoch() {
    const bool is_validated = has_nodes(data_.val);
    const std::optional<State>& good = recent_[is_validated ? 0 : 1];
    if (!good) return false;
    good->tensors.restore();
    detail::random_counter() = good->random_counter;
    if (is_validated) return true;
    result_.history.pop_back();
    best_weights_.save();
    return true;
  }

  // A run that went wrong must not replace another run's checkpoint.
  [[noreturn]] void give_up_at(int64_t epoch) {
    std::string kept;
    if (writer_ && writer_->holds_another_run()) {
      kept = fmt::format(". {} is unchanged", options_.checkpoint.string());
    } else if (go_back_to_a_good_epoch()) {
      save();
      kept = fmt::format(". Epoch {} is saved in {}", result_.history.size(),
                         options_.checkpoint.string());
    }
    team_.wait();  // All see the same loss, and none may end while the first is saving.
    fail(
        "the loss is not finite at epoch {}: check that the features are, or lower the learning "
        "rate{}",
        epoch, kept);
  }

  /// Returns whether its weights are the ones to keep.
  bool record(const EpochStats& stats) {
    result_.history.push_back(result_.last = stats);
    scheduler_.end_epoch(stats.val ? stats.val->loss : stats.train_loss);
    const bool is_best = !stats.val || selector_.record(*stats.val);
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
    if (begun_in_format_1(resumed_))
      run_.settings.insert(*saved.settings.find(detail::kBegunInFormat1));
    detail::random_counter() = saved.progress.random_counter;
    for (const EpochStats& stats : saved.history) record(stats);
  }

  void save() {
    if (!writer_) return;
    run_.weights = by_name(best_weights_.saved());
    run_.history = result_.history;
    run_.progress.weights = by_name(detail::state_of(model_));
    run_.progress.optimizer = by_name(optimizer_.state());
    run_.progress.random_counter = detail::random_counter();
    writer_->save(run_);
  }

  void evaluate(detail::Epochs& epochs) {
    if (!has_nodes(data_.val) && !has_nodes(data_.test)) return;
    const Tensor outputs = epochs.final_outputs();
    if (has_nodes(data_.val))
      result_.val = objective_.evaluate(outputs, data_, data_.val, options_.hits_k);
    if (!has_nodes(data_.test)) return;
    result_.test = objective_.evaluate(outputs, data_, data_.test, options_.hits_k);
    result_.baseline = objective_.baseline(data_, options_.hits_k);
  }

  Module& model_;
  Optimizer& optimizer_;
  const Dataset& data_;
  const FitOptions& options_;
  const std::optional<Checkpoint>& resumed_;

  double first_lr_ = optimizer_.learning_rate();
  std::optional<double> lr_;  ///< The optimiser's, if it is known without asking the device.
  detail::Team team_{options_.job};
  detail::Objective objective_;
  Select select_;
  detail::EpochSelector selector_;
  detail::Scheduler scheduler_;
  detail::Snapshot best_weights_;
  /// After the latest epoch; and without validation, after the one before.
  std::array<std::optional<State>, 2> recent_;
  std::optional<detail::CheckpointWriter> writer_;
  Checkpoint run_;
  FitResult result_;
};

}  // namespace

FitResult fit(Module& model, Optimizer& optimizer, const Dataset& data, const FitOptions& options) {
  detail::at_least(1, options.max_epochs, "the number of epochs");
  detail::at_least(1, options.hits_k, "the k of Hits@k");
  detail::check_trainable(data);
  detail::places_in(model, optimizer);
  const std::optional<Checkpoint> resumed =
      options.resume.empty() ? std::nullopt : std::optional(load_checkpoint(options.resume));
  if (!begun_in_format_1(resumed)) return Training(model, optimizer, data, options, resumed).run();
  const Dataset as_it_was = detail::as_in_format_1(*resumed, model, data);
  return Training(model, optimizer, as_it_was, options, resumed).run();
}

}  // namespace edgefuse
