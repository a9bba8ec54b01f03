#include "seeds.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/weights/tensor_names.h>
#include <edgefuse/train/checkpoint/snapshot.h>
#include <edgefuse/train/optim/adam.h>
#include <edgefuse/train/repeated_fit.h>

namespace edgefuse::cli {
namespace {

/// Trains one seed after another, in the same tensors.
class Trainer {
 public:
  Trainer(const Recipe& recipe, const Dataset& data, const FitOptions& options)
      : recipe_(recipe), data_(data), model_(built()), fit_(*model_, adam_, data, options) {}

  /// Side by side, one run's queue of epochs holds up the others' calls to the driver.
  void never_queue() { fit_.queues_epochs = false; }

  FitResult run(int64_t seed) {
    manual_seed(seed);
    at_first_.restore();
    const std::vector<Tensor> drawn = recipe_.build(data_)->parameters(),
                              own = model_->parameters();
    for (size_t i = 0; i < own.size(); ++i) {
      const NoGrad no_grad;
      own[i].assign(drawn[i].to(data_.device()));
    }
    return fit_.run();
  }

 private:
  std::unique_ptr<Module> built() const {
    std::unique_ptr<Module> model = recipe_.build(data_);
    model->to(data_.device());
    return model;
  }

  const Recipe& recipe_;
  const Dataset& data_;
  std::unique_ptr<Module> model_;
  Adam adam_{model_->parameters(), recipe_.adam};
  detail::Snapshot at_first_{model_->named_buffers(), adam_.state()};
  detail::RepeatedFit fit_;
};

// An epoch this short leaves most of the device idle, and can have touched little memory.
int64_t runs_at_once(const Dataset& data, const FitOptions& options, double epoch_ms) {
  constexpr int64_t kStreams = 8, kThreads = 32;
  const bool on_a_gpu = data.device().is_cuda();
  const bool is_short = options.fanout.empty() && epoch_ms < (on_a_gpu ? 0.5 : 3);
  return is_short ? std::min<int64_t>(num_threads(), on_a_gpu ? kStreams : kThreads) : 1;
}

}  // namespace

void fit_each_seed(const Recipe& recipe, const Dataset& data, const FitOptions& options,
                   int64_t first_seed, int64_t count,
                   const std::function<void(int64_t, FitResult)>& report) {
  Trainer first(recipe, data, options);
  const FitResult result = first.run(first_seed);
  report(first_seed, result);
  const int64_t threads = std::min(runs_at_once(data, options, result.epoch_ms), count - 1);
  if (threads <= 1) {
    for (int64_t seed = first_seed + 1; seed < first_seed + count; ++seed)
      report(seed, first.run(seed));
    return;
  }

  FitOptions silent = options;
  silent.on_epoch = nullptr;
  silent.job = nullptr;
  std::vector<std::promise<FitResult>> results(count);
  std::atomic<int64_t> next = 1;
  const auto work = [&, wanted = precision()](const std::stop_token& stop) {
    set_precision(wanted);
    set_num_threads(1);
    std::shared_ptr<void> stream;
    std::optional<StreamGuard> on_its_stream;
    std::optional<Trainer> trainer;
    for (int64_t number = next++; number < count && !stop.stop_requested(); number = next++) {
      try {
        if (!trainer) {
          stream = detail::backend(data.device()).new_stream();
          on_its_stream.emplace(data.device(), stream.get());
          trainer.emplace(recipe, data, silent).never_queue();
        }
        results[number].set_value(trainer->run(first_seed + number));
      } catch (...) {
        results[number].set_exception(std::current_exception());
        return;
      }
    }
  };
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (int64_t i = 0; i < threads; ++i) workers.emplace_back(work);
  for (int64_t number = 1; number < count; ++number)
    report(first_seed + number, results[number].get_future().get());
}

}  // namespace edgefuse::cli
