#include <algorithm>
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
#include <edgefuse/train/epochs/sampled_outputs.h>
#include <edgefuse/train/fit.h>
#include <edgefuse/train/job/team.h>
#include <edgefuse/train/optim/scheduler.h>
#include <edgefuse/train/repeated_fit.h>
#include <edgefuse/train/scoring/epoch_selector.h>
#include <edgefuse/train/scoring/labels.h>
#include <edgefuse/train/scoring/rankings.h>
#include <edgefuse/train/then_undo.h>
#include <edgefuse/train/timing.h>

namespace edgefuse {
namespace {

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

void check_fit(const Module& model, const Optimizer& optimizer, const Dataset& data,
               const FitOptions& options) {
  detail::at_least(1, options.max_epochs, "the number of epochs");
  detail::at_least(1, options.hits_k, "the k of Hits@k");
  detail::at_least(1, options.top_k, "the k of recall@k");
  detail::check_trainable(data);
  detail::places_in(model, optimizer);
}

detail::Objective checked_objective(const Module& model, const Optimizer& optimizer,
                                    const Dataset& data, const FitOptions& options) {
  check_fit(model, optimizer, data, options);
  return {data, options.class_weights};
}

}  // namespace

class detail::RepeatedFit::Run {
 public:
  Run(RepeatedFit& lasting, const std::optional<Checkpoint>& resumed)
      : model_(lasting.model_),
        optimizer_(lasting.optimizer_),
        data_(lasting.data_),
        options_(lasting.options_),
        epochs_(lasting.epochs_),
        resumed_(resumed),
        objective_(lasting.objective_),
        select_(select_for(data_, options_, resumed)),
        selector_(select_, data_.task, options_.patience),
        scheduler_(options_.schedule, options_.max_epochs),
        best_weights_({detail::state_of(model_)}) {
    if (!lasting.queues_epochs || !is_unwatched()) return;
    if (!lasting.history_) lasting.history_.emplace(model_, select_, data_.device());
    history_ = &*lasting.history_;
  }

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
                                 begun_in_format_1(resumed_),
                                 history_};
    if (epochs_ && !epochs_->can_start_again()) epochs_.reset();
    if (!epochs_) epochs_ = epochs_for(parts);
    const double compiled_before = epochs_->compile_seconds();
    history_ != nullptr ? run_queued_epochs(*history_) : run_epochs();
    model_.eval();
    std::vector<double> times;
    times.reserve(result_.history.size());
    for (const EpochStats& stats : result_.history) times.push_back(stats.milliseconds);
    result_.epoch_ms = median(times);
    if (!result_.interrupted) evaluate(*epochs_);
    if (!result_.val && result_.test && !std::isfinite(result_.test->loss))
      give_up_at(result_.last.epoch);
    result_.compile_seconds = epochs_->compile_seconds() - compiled_before;
  }

  bool goes_on() const {
    return result_.last.epoch < options_.max_epochs && !selector_.should_stop() &&
           !result_.interrupted;
  }

  void run_epochs() {
    Stopwatch since_saved;
    while (goes_on()) {
      const EpochStats stats = run_epoch(*epochs_);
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
  }

  // Whether the host has nothing to do between epochs but to note their figures.
  bool is_unwatched() const {
    return trains_on_whole_graph(data_, options_) && has_nodes(data_.val) &&
           options_.compile.mode != Mode::Eager && !options_.on_epoch && !options_.interrupted &&
           options_.checkpoint.empty() && !resumed_ && team_.size() == 1 &&
           !scheduler_.is_active() && !wants_host_figures();
  }

  // No more are queued than patience has left, so training never overshoots its end.
  void run_queued_epochs(DeviceHistory& history) {
    history.clear();
    while (goes_on()) {
      const int64_t most = result_.history.empty() ? 1 : DeviceHistory::kEpochs;  // It compiles.
      const int64_t count =
          std::min({most, options_.max_epochs - result_.last.epoch, selector_.epochs_left()});
      const Stopwatch stopwatch;
      epochs_->queue(count);
      const auto figures = history.take(count);
      EpochStats stats;
      stats.milliseconds = stopwatch.milliseconds() / static_cast<double>(count);
      stats.lr = first_lr_;
      for (const auto& [train_loss, loss, figure] : figures) {
        stats.epoch = result_.last.epoch + 1;
        stats.train_loss = train_loss;
        stats.val = objective_.score_of(loss, figure);
        if (!is_finite(stats)) give_up_at(stats.epoch);
        record(stats);
      }
    }
    history.restore_best();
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
    run_.preprocessing = data_.preprocessing;
    if (data_.is_timed()) run_.preprocessing.fanout = options_.fanout;
    detail::attach_metadata(model_, {data_.task, data_.class_names, run_.preprocessing});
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
    if (has_nodes(data_.test)) {
      result_.test = objective_.evaluate(outputs, data_, data_.test, options_.hits_k);
      result_.baseline = objective_.baseline(data_, options_.hits_k);
    }
    if (data_.task == Task::Classification) report_classes(outputs);
    if (data_.task == Task::Link && std::isfinite(result_.test.value_or(Score()).loss))
      add_ranking_figures(result_, data_, options_.top_k, epochs.embeddings());
  }

  void report_classes(const Tensor& outputs) {
    constexpr int64_t kMostClasses = 1000;  // The confusion matrix has their square.
    const auto of = [&](const Tensor& rows) {
      return std::pair(outputs.rows(rows.to(outputs.device())), data_.labels().rows(rows));
    };
    if (outputs.size(1) == 2 && has_nodes(data_.val))
      result_.threshold = std::apply(best_threshold, of(data_.val));
    if (!has_nodes(data_.test) || outputs.size(1) > kMostClasses) return;
    const auto [logits, labels] = of(data_.test);
    result_.classes = class_report(logits, labels);
    if (result_.threshold)
      result_.classes_at_threshold = class_report(logits, labels, result_.threshold);
  }

  Module& model_;
  Optimizer& optimizer_;
  const Dataset& data_;
  const FitOptions& options_;
  std::unique_ptr<detail::Epochs>& epochs_;
  const std::optional<Checkpoint>& resumed_;
  DeviceHistory* history_ = nullptr;

  double first_lr_ = optimizer_.learning_rate();
  std::optional<double> lr_;  ///< The optimiser's, if it is known without asking the device.
  detail::Team team_{options_.job};
  const detail::Objective& objective_;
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

detail::RepeatedFit::RepeatedFit(Module& model, Optimizer& optimizer, const Dataset& data,
                                 const FitOptions& options)
    : queues_epochs(data.device().is_cuda()),
      model_(model),
      optimizer_(optimizer),
      data_(data),
      options_(options),
      objective_(checked_objective(model, optimizer, data, options)) {
  if (data.is_timed() && options.fanout.empty()) options_.fanout = fanout_by_time(model, data);
}

FitResult detail::RepeatedFit::run(const std::optional<Checkpoint>& resumed) {
  return Run(*this, resumed).run();
}

FitResult fit(Module& model, Optimizer& optimizer, const Dataset& data, const FitOptions& options) {
  check_fit(model, optimizer, data, options);
  const std::optional<Checkpoint> resumed =
      options.resume.empty() ? std::nullopt : std::optional(load_checkpoint(options.resume));
  if (!begun_in_format_1(resumed))
    return detail::RepeatedFit(model, optimizer, data, options).run(resumed);
  const Dataset as_it_was = detail::as_in_format_1(*resumed, model, data);
  return detail::RepeatedFit(model, optimizer, as_it_was, options).run(resumed);
}

}  // namespace edgefuse
