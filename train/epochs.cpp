// Training on the whole graph at once.

#include <edgefuse/core/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/models.h>
#include <edgefuse/sampling/links.h>
#include <edgefuse/train/dataset_function.h>
#include <edgefuse/train/epochs.h>

namespace edgefuse {
namespace detail {
namespace {

Tensor as_figure(const Tensor& scalar) { return scalar.to(DType::Float64).unsqueeze(0); }

Tensor update(Module& model, Optimizer& optimizer, const Dataset& data, const Objective& objective,
              const FitOptions& options) {
  model.train();
  const Tensor loss =
      objective.loss(outputs_for(model, data).rows(data.train), data.labels().rows(data.train));
  descend(model, optimizer, loss, options);
  return loss.detach();
}

class WholeGraphEpochs final : public Epochs, FitParts {
 public:
  explicit WholeGraphEpochs(const FitParts& parts) : FitParts(parts) {}

  EpochStats run() override {
    const std::vector<double> figures = results_of(epoch_).to_vector<double>();
    EpochStats stats{.train_loss = figures[0]};
    if (validates_) stats.val = objective.score_of(figures[1], figures[2]);
    return stats;
  }

  // Compiled although it runs once: in eager mode a large graph's messages may not fit.
  Tensor final_outputs() override { return results_of(all_outputs_); }

  double compile_seconds() const override {
    return epoch_.report().compile_seconds + all_outputs_.report().compile_seconds;
  }

 private:
  // A compiled function takes all its memory before it runs.
  Tensor results_of(DatasetFunction& function) const {
    try {
      return function();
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

  // In one tensor, so that the host waits for the device only once.
  Tensor figures_of_an_epoch(const Dataset& seen) {
    Tensor loss = as_figure(update(model, optimizer, seen, objective, options));
    if (!validates_) return loss;
    const Tensor outputs = predict(model, seen).rows(seen.val);
    const Tensor labels = seen.y.rows(seen.val);
    return cat({loss, as_figure(objective.loss(outputs, labels)),
                as_figure(objective.figure(outputs, labels))});
  }

  bool validates_ = has_nodes(data.val);
  DatasetFunction epoch_{data, [this](const Dataset& seen) { return figures_of_an_epoch(seen); },
                         options.compile};
  DatasetFunction all_outputs_{data, [this](const Dataset& seen) { return predict(model, seen); },
                               options.compile};
};

}  // namespace

std::unique_ptr<Epochs> epochs_for(const FitParts& parts) {
  const bool is_shared = parts.options.job != nullptr && parts.options.job->size() > 1;
  const bool is_sampled = !parts.options.fanout.empty();
  if (parts.data.labels_graphs() || parts.data.task == Task::Link) {
    if (is_shared || is_sampled) fail("a fan-out, and several processes, are for labels on nodes");
    return parts.data.labels_graphs() ? graph_epochs(parts) : link_epochs(parts);
  }
  if (is_sampled) return sampled_epochs(parts);
  if (is_shared)
    fail("several processes share out sampled batches: give a fan-out, as with --fanout 15,10");
  return std::make_unique<WholeGraphEpochs>(parts);
}

Tensor call_on(Module& model, const Dataset& data) {
  return model(data.x, data.graph, data.edge_weight, data.edge_attr, data.batch);
}

Tensor outputs_for(Module& model, const Dataset& data) {
  Tensor outputs = call_on(model, data);
  if (data.labels_graphs() && !same_rows(outputs, data.graph_y)) {
    fail("{} has a label for each of {} graphs, but the model gives {}: it must pool", data.name,
         data.graph_y.size(0), edgefuse::to_string(outputs.shape()));
  }
  return data.task == Task::Link ? link_scores(outputs, data.pairs) : outputs;
}

void descend(Module& model, Optimizer& optimizer, const Tensor& loss, const FitOptions& options) {
  optimizer.zero_grad();
  loss.backward();
  if (options.job != nullptr) options.job->sum_gradients(model.parameters());
  if (options.clip_norm != 0) clip_grad_norm(model.parameters(), options.clip_norm);
  optimizer.step();
}

}  // namespace detail

Tensor train_step(Module& model, Optimizer& optimizer, const Dataset& data) {
  return detail::update(model, optimizer, data, detail::Objective(data.task), {});
}

Tensor predict(Module& model, const Dataset& data) {
  model.eval();
  const NoGrad no_grad;
  return detail::outputs_for(model, data);
}

}  // namespace edgefuse
