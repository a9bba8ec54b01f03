#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/sampling/link_negatives.h>
#include <edgefuse/sampling/recommend.h>
#include <edgefuse/train/scoring/rankings.h>

namespace edgefuse::detail {
namespace {

// So many give a standard error of 0.005 at most, and ranking for all can take hours.
constexpr size_t kMostSources = 10'000;

/// The linked pairs of one split, and the graph of those that come before it.
class HeldOut {
 public:
  HeldOut(const Tensor& pairs, Graph known, Candidates candidates)
      : known_(std::move(known)), candidates_(std::move(candidates)) {
    const std::vector<int64_t> ends = pairs.to_vector<int64_t>();
    for (size_t pair = 0; pair < ends.size() / 2; ++pair) {
      int64_t source = ends[pair], target = ends[ends.size() / 2 + pair];
      if (!std::ranges::binary_search(candidates_.sources, source)) std::swap(source, target);
      targets_[source].insert(target);
    }
    candidates_.sources.clear();
    const size_t step = (targets_.size() + kMostSources - 1) / kMostSources;
    for (size_t number = 0; const auto& [source, targets] : targets_) {
      if (number++ % step == 0) candidates_.sources.push_back(source);
    }
  }

  void judge(const Tensor& embeddings, int64_t k, Score& score) const {
    const Tensor ranked = recommend(embeddings, known_, k, candidates_).targets;
    const std::vector<int64_t> all = ranked.to_vector<int64_t>();
    const auto count = static_cast<double>(candidates_.sources.size());
    score.recall = score.ndcg = count > 0 ? 0 : NAN;
    for (auto next = all.begin(); const int64_t source : candidates_.sources) {
      const std::set<int64_t>& wanted = targets_.at(source);
      double found = 0, gain = 0, best_gain = 0;
      for (int64_t rank = 0; rank < ranked.size(1); ++rank) {
        const double worth = 1 / std::log2(rank + 2), is_wanted = wanted.contains(*next++) ? 1 : 0;
        found += is_wanted;
        gain += is_wanted * worth;
        best_gain += rank < std::ssize(wanted) ? worth : 0;
      }
      score.recall += found / static_cast<double>(wanted.size()) / count;
      score.ndcg += gain / best_gain / count;
    }
  }

 private:
  Graph known_;
  Candidates candidates_;
  std::map<int64_t, std::set<int64_t>> targets_;
};

}  // namespace

void add_ranking_figures(FitResult& result, const Dataset& task, int64_t k,
                         const Tensor& embeddings) {
  const auto linked = [&](const Tensor& rows) {
    return pairs_labelled(task, rows, 1).to(Device::cpu());
  };
  const auto graph_of = [&](const std::vector<Tensor>& pairs) {
    return Graph(cat(pairs, 1), task.num_nodes());
  };
  const Tensor train = linked(task.train), val = linked(task.val), test = linked(task.test);
  const Candidates candidates(graph_of({train, val, test}));
  if (!candidates.are_two_sides || task.batch.defined()) return;

  const Graph trained = graph_of({train});
  if (result.val) HeldOut(val, trained, candidates).judge(embeddings, k, *result.val);
  if (!result.test || !result.baseline) return;
  const HeldOut tested(test, graph_of({train, val}), candidates);
  tested.judge(embeddings, k, *result.test);
  // As embeddings of one number, any positive one for a source keeps the targets' order.
  tested.judge((degree(trained.sources()) + degree(trained.targets()) + 1).unsqueeze(1), k,
               *result.baseline);
}

}  // namespace edgefuse::detail
