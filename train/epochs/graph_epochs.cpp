// Training on batches of whole graphs. One compilation serves batches of every size.

#include <algorithm>
#include <utility>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/sampling/graph_batcher.h>
#include <edgefuse/train/epochs/batches.h>
#include <edgefuse/train/epochs/dataset_function.h>
#include <edgefuse/train/epochs/epochs.h>

namespace edgefuse::detail {
namespace {

class GraphEpochs final : public Epochs, FitParts {
 public:
  explicit GraphEpochs(const FitParts& parts) : FitParts(parts) {
    at_least(1, options.batch_size, "the batch size");
    if (has_nodes(data.val))
      for_each_batch(data.val, [&](const Dataset& batch) { validation_.push_back(batch); });
  }

  EpochStats run() override {
    // Kernels, and so rounding, follow the sizes first traced. A resumed run must trace the same.
    if (!std::exchange(has_begun_, true)) step_.prepare(batch_from(data.train, 0));
    const Tensor dealt = data.train.to(Device::cpu()).rows(randperm(data.train.numel()));
    for_each_batch(dealt, [&](const Dataset& batch) { step_(batch); });
    EpochStats stats{.train_loss = tally_.take().loss};
    if (!validation_.empty()) stats.val = validate();
    return stats;
  }

  Tensor final_outputs() override {
    std::vector<Tensor> outputs;
    for_each_batch(arange(data.batch.num_graphs()),
                   [&](const Dataset& batch) { outputs.push_back(all_outputs_(batch).clone()); });
    return cat(outputs);
  }

  double compile_seconds() const override {
    return step_.report().compile_seconds + check_.report().compile_seconds +
           all_outputs_.report().compile_seconds;
  }

 private:
  // A last graph that would be alone joins the batch before it, since BatchNorm refuses one row.
  int64_t end_of_batch(const Tensor& graphs, int64_t first) const {
    const int64_t end = first + std::min(options.batch_size, graphs.numel() - first);
    return options.batch_size > 1 && end + 1 == graphs.numel() ? end + 1 : end;
  }

  Dataset batch_from(const Tensor& graphs, int64_t first) const {
    return batcher_.take(graphs.slice(0, first, end_of_batch(graphs, first)));
  }

  void for_each_batch(const Tensor& graphs,
                      const std::function<void(const Dataset&)>& action) const {
    for (int64_t first = 0; first < graphs.numel(); first = end_of_batch(graphs, first))
      action(batch_from(graphs, first));
  }

  Score validate() {
    std::vector<Tensor> outputs;
    for (const Dataset& batch : validation_) {
      const Tensor of_batch = check_(batch);
      if (with_host_figures) outputs.push_back(of_batch.clone());
    }
    Score score = tally_.take();
    if (with_host_figures)
      objective.add_host_figures(score, cat(outputs), data.graph_y.rows(data.val), options.hits_k);
    return score;
  }

  Tensor learn_from(const Dataset& batch) {
    model.train();
    const Tensor loss = objective.loss(outputs_for(model, batch), batch.graph_y);
    tally_.add_loss(loss.detach(), objective.mass(batch.graph_y));
    descend(model, optimizer, loss, options);
    return loss.detach();
  }

  Tensor evaluate(const Dataset& batch) {
    Tensor outputs = outputs_in_eval_mode(model, batch);
    tally_.add(outputs, batch.graph_y);
    return outputs;
  }

  bool has_begun_ = false;
  GraphBatcher batcher_{data};
  std::vector<Dataset> validation_;
  Tally tally_{objective, data.device()};
  BatchFunction step_{std::bind_front(&GraphEpochs::learn_from, this),
                      for_batches(options.compile)};
  BatchFunction check_{std::bind_front(&GraphEpochs::evaluate, this), for_batches(options.compile)};
  BatchFunction all_outputs_{std::bind_front(predict, std::ref(model)),
                             for_batches(options.compile)};
};

}  // namespace

std::unique_ptr<Epochs> graph_epochs(const FitParts& parts) {
  return std::make_unique<GraphEpochs>(parts);
}

}  // namespace edgefuse::detail
