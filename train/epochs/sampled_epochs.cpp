// Training on sampled batches of nodes, which the processes of a job share out.

#include <algorithm>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/train/epochs/batches.h>
#include <edgefuse/train/epochs/epochs.h>
#include <edgefuse/train/epochs/sampled_outputs.h>
#include <edgefuse/train/job/team.h>

namespace edgefuse::detail {
namespace {

class SampledEpochs final : public Epochs, FitParts {
 public:
  explicit SampledEpochs(const FitParts& parts) : FitParts(parts) {}

  EpochStats run() override {
    EpochStats stats{.train_loss = train().loss};
    if (has_nodes(data.val)) stats.val = validate();
    return stats;
  }

  Tensor final_outputs() override {
    seconds_before_ = compile_seconds();
    step_.reset();
    check_.reset();
    // Only a built-in model can be taken apart into its layers.
    if (auto* stack = dynamic_cast<ConvStack*>(&model); stack != nullptr && !data.is_timed())
      return run_by_layer(*stack, stack->num_layers(), data, source_, batch_size_, options.compile);
    SampledOutputs outputs(model, data, source_, options.fanout, batch_size_, options.compile);
    Tensor all;
    for (const Tensor& nodes : {data.val, data.test}) {
      if (has_nodes(nodes))
        all = all.defined() ? all + outputs(nodes, team_) : outputs(nodes, team_);
    }
    seconds_before_ += outputs.compile_seconds();
    return all;
  }

  double compile_seconds() const override {
    return seconds_before_ + step_.report().compile_seconds + check_.report().compile_seconds;
  }

 private:
  Tensor batch_of(const Tensor& nodes, int64_t first) const {
    return nodes.slice(0, first, std::min(first + batch_size_, nodes.numel()));
  }

  Tensor outputs_at(const Batches& batches, const Tensor& seeds, const Tensor& all_seeds = {}) {
    const Batch batch = batches.around({seeds}, {all_seeds});
    return outputs_of(model, batch).rows(batch.seeds);
  }

  Score train() {
    const int64_t count = data.train.numel();
    const Tensor dealt = data.train.rows(randperm(count, data.device()));
    for (int64_t first = 0; first < count; first += batch_size_) {
      const Tensor all = batch_of(dealt, first);
      team_.size() > 1 ? step_on_a_share_of(all) : step(all, {}, {});
    }
    team_.broadcast(model.named_buffers());
    return tally_.take(team_);
  }

  void step_on_a_share_of(const Tensor& all) {
    const auto [begin, end, counts] = team_.share_of(all.numel());
    step(all.slice(0, begin, end), all, no_and_yes_.select(0, counts ? 1 : 0));
  }

  void step(const Tensor& seeds, const Tensor& all_seeds, const Tensor& counts) {
    training_.prepare({seeds}, {all_seeds});
    step_(seeds, all_seeds, counts);
  }

  void learn_from(const Tensor& seeds, const Tensor& all_seeds, const Tensor& counts) {
    model.train();
    const Tensor labels = data.y.rows(seeds);
    Tensor loss = objective.loss(outputs_at(training_, seeds, all_seeds), labels);
    Tensor mass = objective.mass(labels);
    if (all_seeds.defined()) mass = mass * counts;
    tally_.add_loss(loss.detach(), mass);
    if (all_seeds.defined()) {
      const Tensor whole = objective.mass(data.y.rows(all_seeds));
      loss = loss * where(whole > 0, mass / whole, 0).to(loss.dtype());
    }
    descend(model, optimizer, loss, options);
  }

  // The processes take whole batches in turn.
  Score validate() {
    const Tensor all = with_host_figures ? zeros({data.val.numel(), data.num_classes()}) : Tensor();
    for (int64_t first = team_.rank() * batch_size_; first < data.val.numel();
         first += team_.size() * batch_size_) {
      const Tensor seeds = batch_of(data.val, first);
      checking_.prepare({seeds});
      const Tensor outputs = check_(seeds);
      if (with_host_figures)
        all.slice(0, first, first + seeds.numel()).assign(outputs.to(all.device()));
    }
    Score score = tally_.take(team_);
    if (with_host_figures)
      objective.add_host_figures(score, team_.all_reduce(all), data.y.rows(data.val),
                                 options.hits_k);
    return score;
  }

  Tensor evaluate_at(const Tensor& seeds) {
    model.eval();
    const NoGrad no_grad;
    Tensor outputs = outputs_at(checking_, seeds);
    tally_.add(outputs, data.y.rows(seeds));
    return outputs;
  }

  Team team_{options.job};
  int64_t batch_size_ = std::min(options.batch_size, data.num_nodes());
  BatchSource source_{data, model};
  SamplePlan plan_ = source_.plan(options.fanout);
  Batches training_{data, source_, plan_, team_.most_of(batch_size_), std::nullopt};
  /// Always the same draws, so that epochs can be compared.
  Batches checking_{data, source_, plan_, {batch_size_}, 0};
  Tally tally_{objective, data.device()};
  Tensor no_and_yes_ = tensor<double>({0, 1}).to(data.device());
  Compiled<std::function<void(const Tensor&, const Tensor&, const Tensor&)>> step_{
      std::bind_front(&SampledEpochs::learn_from, this), for_batches(options.compile)};
  Compiled<std::function<Tensor(const Tensor&)>> check_{
      std::bind_front(&SampledEpochs::evaluate_at, this), for_batches(options.compile)};
  double seconds_before_ = 0;
};

}  // namespace

std::unique_ptr<Epochs> sampled_epochs(const FitParts& parts) {
  return std::make_unique<SampledEpochs>(parts);
}

}  // namespace edgefuse::detail
