// Training for link prediction, on the whole graph at once.

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/sampling/link_negatives.h>
#include <edgefuse/sampling/links.h>
#include <edgefuse/train/epochs/call_on.h>
#include <edgefuse/train/epochs/dataset_function.h>
#include <edgefuse/train/epochs/epochs.h>
#include <edgefuse/train/scoring/metrics.h>

namespace edgefuse::detail {
namespace {

class LinkEpochs final : public Epochs, FitParts {
 public:
  explicit LinkEpochs(const FitParts& parts) : FitParts(parts) {}

  // The generator numbers the draws, so that a resumed run makes the same ones.
  EpochStats run() override {
    const std::vector<Tensor> results =
        epoch_(unlinked_.sample(linked_.size(1), random_counter()++).to(data.device()));
    EpochStats stats{.train_loss = results[0].item()};
    if (!val_pairs_.defined()) return stats;
    stats.val = objective.score_of(results[1].item(), roc_auc(results[2], val_labels_));
    if (with_host_figures)
      objective.add_host_figures(*stats.val, results[2], val_labels_, options.hits_k);
    return stats;
  }

  Tensor final_outputs() override {
    const std::vector<Tensor> results = all_outputs_.all_results();
    embeddings_ = results[1];
    return results[0];
  }
  Tensor embeddings() override { return embeddings_; }

  double compile_seconds() const override {
    return epoch_.report().compile_seconds + all_outputs_.report().compile_seconds;
  }

 private:
  Tensor pairs_at(const Tensor& rows) const {
    return data.pairs.transpose().rows(rows).transpose().contiguous();
  }

  std::vector<Tensor> train_and_validate(const Tensor& unlinked) {
    model.train();
    const Tensor z = call_on(model, data);
    const Tensor hits = link_scores(z, linked_), misses = link_scores(z, unlinked);
    const Tensor loss =
        (objective.loss(hits, full_like(hits, 1)) + objective.loss(misses, full_like(misses, 0))) /
        2;
    descend(model, optimizer, loss, options);
    if (!val_pairs_.defined()) return {loss.detach()};
    model.eval();
    const NoGrad no_grad;
    const Tensor scores = link_scores(call_on(model, data), val_pairs_);
    return {loss.detach(), objective.loss(scores, val_labels_), scores};
  }

  std::vector<Tensor> scores_and_embeddings(const Dataset& seen) const {
    model.eval();
    const NoGrad no_grad;
    const Tensor z = call_on(model, seen);
    return {link_scores(z, seen.pairs), z};
  }

  static CompileOptions of_one_size(CompileOptions options) {
    options.dynamic = Dynamic::Off;
    return options;
  }

  NegativeSampler unlinked_ = with_format_1_negatives
                                  ? NegativeSampler(data.graph, 0, data.batch, /*keep_sides=*/false)
                                  : training_negatives(data);
  Tensor linked_ = pairs_labelled(data, data.train, 1);
  Tensor val_pairs_ = has_nodes(data.val) ? pairs_at(data.val) : Tensor();
  Tensor val_labels_ = has_nodes(data.val) ? data.y.rows(data.val) : Tensor();
  Compiled<std::function<std::vector<Tensor>(const Tensor&)>> epoch_{
      std::bind_front(&LinkEpochs::train_and_validate, this), of_one_size(options.compile)};
  DatasetFunction all_outputs_{
      data, [this](const Dataset& seen) { return scores_and_embeddings(seen); }, options.compile};
  Tensor embeddings_;
};

}  // namespace

std::unique_ptr<Epochs> link_epochs(const FitParts& parts) {
  return std::make_unique<LinkEpochs>(parts);
}

}  // namespace edgefuse::detail
