// Training for link prediction on sampled batches of pairs, which the processes of a job share out.

#include <algorithm>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/indexing.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/random.h>
#include <edgefuse/sampling/link_negatives.h>
#include <edgefuse/sampling/links.h>
#include <edgefuse/train/epochs/call_on.h>
#include <edgefuse/train/epochs/epochs.h>
#include <edgefuse/train/epochs/sampled_outputs.h>
#include <edgefuse/train/scoring/metrics.h>

namespace edgefuse::detail {
namespace {

class SampledLinkEpochs final : public Epochs, FitParts {
 public:
  explicit SampledLinkEpochs(const FitParts& parts) : FitParts(parts) {}

  EpochStats run() override {
    EpochStats stats{.train_loss = train()};
    if (!has_nodes(data.val)) return stats;
    const Tensor pairs = data.pairs.transpose().rows(data.val).transpose();
    const Tensor ends = mask_to_index(degree(pairs.flatten(), data.num_nodes()) > 0);
    const Tensor scores =
        link_scores(embed_(ends, team_), pairs.to(Device::cpu())).to(data.device());
    const Tensor labels = data.y.rows(data.val);
    stats.val = objective.score_of(objective.loss(scores, labels).item(), roc_auc(scores, labels));
    if (with_host_figures) objective.add_host_figures(*stats.val, scores, labels, options.hits_k);
    return stats;
  }

  // A built-in model gets all the edges, as it will from predict().
  Tensor final_outputs() override {
    seconds_before_ += step_.report().compile_seconds;
    step_.reset();
    model.eval();
    const NoGrad no_grad;
    if (auto* stack = dynamic_cast<ConvStack*>(&model); stack == nullptr) {
      embeddings_ = embed_(arange(data.num_nodes(), data.device()), team_);
    } else if (stack->architecture() == Architecture::LightGCN) {
      embeddings_ = call_on(model, data.to(data.device()));
    } else {
      embeddings_ =
          run_by_layer(*stack, stack->num_layers(), data, source_, batch_size_, options.compile);
    }
    return link_scores(embeddings_, data.pairs.to(embeddings_.device()));
  }
  Tensor embeddings() override { return embeddings_; }

  double compile_seconds() const override {
    return seconds_before_ + step_.report().compile_seconds + embed_.compile_seconds();
  }

 private:
  // The generator numbers the draws, so that a resumed run makes the same ones.
  double train() {
    const int64_t count = 2 * linked_.size(1);
    const Tensor unlinked = unlinked_.sample(count / 2, random_counter()++).to(data.device());
    const Tensor order = randperm(count, data.device());
    const Tensor pairs = cat({linked_, unlinked}, 1);
    const Tensor sources = pairs.select(0, 0).rows(order), targets = pairs.select(0, 1).rows(order);
    const Tensor labels = (order < count / 2).to(data.y.dtype()).unsqueeze(1);
    for (int64_t first = 0; first < count; first += batch_size_) {
      const int64_t size = std::min(batch_size_, count - first);
      const auto [begin, end, counts] = team_.share_of(size);
      const auto own = [&, from = first + begin, to = first + end](const Tensor& all) {
        return all.slice(0, from, to);
      };
      const auto whole = [&](const Tensor& all) {
        return team_.size() > 1 ? all.slice(0, first, first + size) : Tensor();
      };
      training_.prepare({own(sources), own(targets)}, {whole(sources), whole(targets)});
      step_(own(sources), own(targets), own(labels), whole(sources), whole(targets),
            no_and_yes_.select(0, counts ? 1 : 0));
    }
    team_.broadcast(model.named_buffers());
    return tally_.take(team_).loss;
  }

  void learn_from(const Tensor& sources, const Tensor& targets, const Tensor& labels,
                  const Tensor& all_sources, const Tensor& all_targets, const Tensor& counts) {
    model.train();
    const Batch batch = training_.around({sources, targets}, {all_sources, all_targets});
    const Tensor z = outputs_of(model, batch);
    const Tensor scores = (z.rows(batch.seeds) * z.rows(batch.partners)).sum(1).unsqueeze(1);
    const Tensor loss = objective.loss(scores, labels), mass = counts * row_count(rows_of(sources));
    tally_.add_loss(loss.detach(), mass);
    const Tensor share = mass / row_count(rows_of(all_sources.defined() ? all_sources : sources));
    descend(model, optimizer, loss * share.to(loss.dtype()), options);
  }

  Team team_{options.job};
  NegativeSampler unlinked_ = training_negatives(data);
  Tensor linked_ = pairs_labelled(data, data.train, 1);
  int64_t batch_size_ = std::min(options.batch_size, 2 * linked_.size(1));
  BatchSource source_{data, model};
  Batches training_{
      data,         source_,          source_.plan(options.fanout), team_.most_of(batch_size_),
      std::nullopt, /*of_pairs=*/true};
  SampledOutputs embed_{model, data, source_, options.fanout, batch_size_, options.compile};
  Tally tally_{objective, data.device()};
  Tensor no_and_yes_ = tensor<double>({0, 1}).to(data.device());
  Compiled<std::function<void(const Tensor&, const Tensor&, const Tensor&, const Tensor&,
                              const Tensor&, const Tensor&)>>
      step_{std::bind_front(&SampledLinkEpochs::learn_from, this), for_batches(options.compile)};
  Tensor embeddings_;
  double seconds_before_ = 0;
};

}  // namespace

std::unique_ptr<Epochs> sampled_link_epochs(const FitParts& parts) {
  return std::make_unique<SampledLinkEpochs>(parts);
}

}  // namespace edgefuse::detail
