// Training on sampled batches of nodes, which the processes of a job share out.

#include <algorithm>

#include <fmt/ranges.h>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/models/model_traits.h>
#include <edgefuse/train/epochs/batches.h>
#include <edgefuse/train/epochs/epochs.h>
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
    if (auto* stack = dynamic_cast<ConvStack*>(&model))
      return run_by_layer(*stack, stack->num_layers(), data, source_, batch_size_, options.compile);
    return sampled_outputs();
  }

  double compile_seconds() const override {
    return seconds_before_ + step_.report().compile_seconds + check_.report().compile_seconds;
  }

 private:
  Tensor batch_of(const Tensor& nodes, int64_t first) const {
    return nodes.slice(0, first, std::min(first + batch_size_, nodes.numel()));
  }

  Tensor outputs_at(const Batches& batches, const Tensor& seeds, const Tensor& all_seeds = {}) {
    const Batch batch = batches.around(seeds, all_seeds);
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

  // A process that is left without a seed must still join the sum, so it takes one that weighs 0.
  void step_on_a_share_of(const Tensor& all) {
    const auto begin_of = [&](int64_t rank) { return ceil_div(rank * all.numel(), team_.size()); };
    const int64_t begin = begin_of(team_.rank()), end = begin_of(team_.rank() + 1);
    step(begin < end ? all.slice(0, begin, end) : all.slice(0, 0, 1), all,
         no_and_yes_.select(0, begin < end ? 1 : 0));
  }

  void step(const Tensor& seeds, const Tensor& all_seeds, const Tensor& counts) {
    training_.prepare(seeds, all_seeds);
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
      checking_.prepare(seeds);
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

  // Only a built-in model can be taken apart into its layers.
  Tensor sampled_outputs() {
    Tensor all;
    for (const Tensor& nodes : {data.val, data.test}) {
      for (int64_t first = 0; has_nodes(nodes) && first < nodes.numel(); first += batch_size_) {
        const Tensor seeds = batch_of(nodes, first);
        checking_.prepare(seeds);
        const Tensor outputs = check_(seeds).to(Device::cpu());
        if (!all.defined())
          all = zeros(with_rows(outputs.shape(), data.num_nodes()), like(outputs));
        int64_t row = 0;
        for (const int64_t node : seeds.to_vector<int64_t>())
          all.select(0, node).assign(outputs.select(0, row++));
      }
    }
    return all;
  }

  Team team_{options.job};
  int64_t batch_size_ = std::min(options.batch_size, data.num_nodes());
  BatchSource source_{data, model};
  SamplePlan plan_{source_.edges, options.fanout};
  Batches training_{data, source_, plan_,
                    team_.size() > 1 ? Shape{ceil_div(batch_size_, team_.size()), batch_size_}
                                     : Shape{batch_size_},
                    std::nullopt};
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
  const std::vector<int64_t>& fanout = parts.options.fanout;
  at_least(1, parts.options.batch_size, "the batch size");
  auto* stack = dynamic_cast<ConvStack*>(&parts.model);
  if (stack != nullptr) HopByHop::check(*stack);
  if (stack != nullptr && stack->num_layers() != std::ssize(fanout)) {
    fail("the model has {} layers, so it needs a fan-out for each of as many hops, and not {}",
         stack->num_layers(), fmt::join(fanout, ","));
  }
  if (stack != nullptr && parts.data.edge_weight.defined()) stack->note_trained_with_edge_weights();
  return std::make_unique<SampledEpochs>(parts);
}

}  // namespace edgefuse::detail
