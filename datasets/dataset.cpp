#include <algorithm>
#include <vector>

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/datasets/detail/adjacency.h>

namespace edgefuse {
namespace {

int64_t length(const Tensor& split) { return split.defined() ? split.numel() : 0; }

}  // namespace

int64_t Dataset::num_classes() const {
  if (!y.defined()) return 0;
  int64_t largest = -1;
  for (const int64_t label : y.to_vector<int64_t>()) largest = std::max(largest, label);
  return largest + 1;
}

Dataset Dataset::to(Device target) const {
  Dataset moved = *this;
  moved.graph = graph.to(target);
  for (Tensor* part : {&moved.x, &moved.y, &moved.train, &moved.val, &moved.test}) {
    if (part->defined()) *part = part->to(target);
  }
  return moved;
}

DatasetSummary summarize(const Dataset& data) {
  DatasetSummary summary{.nodes = data.num_nodes(),
                         .edges = data.graph.num_edges(),
                         .features = data.num_features(),
                         .classes = data.num_classes(),
                         .train = length(data.train),
                         .val = length(data.val),
                         .test = length(data.test)};

  const detail::Adjacency adjacency(data.graph);
  std::vector<bool> linked(adjacency.num_nodes());
  for (int32_t source = 0; source < adjacency.num_nodes(); ++source) {
    int32_t previous = -1;
    for (const int32_t target : adjacency.targets(source)) {
      if (target == previous) ++summary.duplicate_edges;
      if (target == source) {
        ++summary.self_loops;
      } else {
        linked[source] = true;
        linked[target] = true;
      }
      previous = target;
    }
  }
  summary.isolated = summary.nodes - std::count(linked.begin(), linked.end(), true);
  return summary;
}

}  // namespace edgefuse
