// Training for labels on nodes, on the whole graph at once.

#include <string>
#include <vector>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/models/models.h>
#include <edgefuse/train/epochs/dataset_function.h>
#include <edgefuse/train/epochs/epochs.h>

namespace edgefuse::detail {
namespace {

Tensor as_figure(const Tensor& scalar) { return scalar.to(DType::Float64).unsqueeze(0); }

class WholeGraphEpochs final : public Epochs, FitParts {
 public:
  explicit WholeGraphEpochs(const FitParts& parts) : FitParts(parts) {}

  EpochStats run() override {
    const std::vector<Tensor> results = in_one_pass([&] { return epoch_.all_results(); });
    const std::vector<double> figures = results.front().to_vector<double>();
    EpochStats stats{.train_loss = figures[0]};
    if (!validates_) return stats;
    stats.val = objective.score_of(figures[1], figures[2]);
    if (with_host_figures)
      objective.add_host_figures(*stats.val, results[1], data.y.rows(data.val), options.hits_k);
    return stats;
  }

  void queue(int64_t epochs) override {
    in_one_pass([&] { epoch_.repeat(epochs); });
  }

  // Compiled although it runs once: in eager mode a large graph's messages may not fit.
  Tensor final_outputs() override {
    return in_one_pass([&] { return all_outputs_(); });
  }

  double compile_seconds() const override {
    return epoch_.report().compile_seconds + all_outputs_.report().compile_seconds;
  }

  bool can_start_again() const override { return true; }

 private:
  // A compiled function takes all its memory before it runs.
  template <class Call>
  std::invoke_result_t<Call> in_one_pass(const Call& call) const {
    try {
      return call();
    } catch (const OutOfMemory& error) {
      throw OutOfMemory(fmt::format(
          "{} does not fit in one pass: {}. Train it in sampled batches, as with --fanout {} "
          "--batch-size 1024",
          data.name, error.what(), suggested_fanout()));
    }
  }

  std::string suggested_fanout() const {
    const auto* stack = dynamic_cast<const ConvStack*>(&model);
    const int64_t hops = stack != nullptr ? stack->num_layers() : 2;
    std::string text = "15";
    for (int64_t hop = 1; hop < hops; ++hop) text += hop == 1 ? ",10" : ",5";
    return text;
  }

  // The figures are one tensor, so that the host waits for the device only once.
  std::vector<Tensor> figures_of_an_epoch(const Dataset& seen) {
    const Tensor loss = as_figure(step_on_whole_graph(model, optimizer, seen, objective, options));
    if (!validates_) return {loss};
    const Tensor outputs = outputs_in_eval_mode(model, seen).rows(seen.val);
    const Tensor labels = seen.y.rows(seen.val);
    const Tensor figures = cat({loss, as_figure(objective.loss(outputs, labels)),
                                as_figure(objective.figure(outputs, labels))});
    if (history != nullptr) {
      history->record(figures);
      return {};
    }
    return with_host_figures ? std::vector{figures, outputs} : std::vector{figures};
  }

  bool validates_ = has_nodes(data.val);
  DatasetFunction epoch_{data, [this](const Dataset& seen) { return figures_of_an_epoch(seen); },
                         options.compile};
  DatasetFunction all_outputs_{
      data, [this](const Dataset& seen) { return outputs_in_eval_mode(model, seen); },
      options.compile};
};

}  // namespace

std::unique_ptr<Epochs> whole_graph_epochs(const FitParts& parts) {
  return std::make_unique<WholeGraphEpochs>(parts);
}

}  // namespace edgefuse::detail
