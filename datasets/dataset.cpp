#include <algorithm>
#include <vector>

#include <edgefuse/core/memory/host_memory.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/dataset.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/detail/labelled.h>

namespace edgefuse {
namespace {

int64_t length(const Tensor& split) { return split.defined() ? split.numel() : 0; }

Tensor pinned_copy(const Tensor& x) {
  const Tensor host = x.to(Device::cpu()).contiguous();
  Tensor pinned = detail::allocate_pinned(x.shape(), x.dtype());
  std::copy_n(detail::address(host), x.numel() * size_of(x.dtype()), detail::address(pinned));
  return pinned;
}

}  // namespace

std::string to_string(Task task) {
  constexpr const char* kNames[] = {"classification", "multilabel", "regression", "link"};
  return kNames[static_cast<size_t>(task)];
}

int64_t Dataset::num_classes() const {
  if (!labels().defined()) return 0;
  if (labels().dim() == 2) return labels().size(1);
  int64_t count = std::ssize(class_names);
  for (const int64_t label : labels().to_vector<int64_t>()) count = std::max(count, label + 1);
  return count;
}

Tensor detail::is_labelled(const Tensor& y) {
  return y.dim() == 1 ? y >= 0 : eq(y, y).to(DType::Int32).sum(1) > 0;
}

std::pair<const char*, int64_t> detail::labelled_rows(const Dataset& data) {
  if (data.task == Task::Link) return {"pair", data.pairs.defined() ? data.pairs.size(1) : 0};
  if (data.labels_graphs()) return {"graph", data.batch.num_graphs()};
  return {"node", data.x.defined() ? data.num_nodes() : data.graph.num_nodes()};
}

Dataset Dataset::to(Device target, FeatureStore features) const {
  Dataset moved = *this;
  if (x.defined() && features == FeatureStore::Device) moved.x = x.to(target);
  if (x.defined() && features == FeatureStore::Pinned && target.is_cuda()) moved.x = pinned_copy(x);
  moved.graph = graph.to(target);
  moved.batch = batch.to(target);
  for (Tensor* part :
       {&moved.y, &moved.train, &moved.val, &moved.test, &moved.edge_weight, &moved.edge_attr,
        &moved.graph_y, &moved.pairs, &moved.node_time, &moved.edge_time, &moved.edge_split}) {
    if (part->defined()) *part = part->to(target);
  }
  return moved;
}

DatasetSummary summarize(const Dataset& data) {
  DatasetSummary summary{.nodes = data.num_nodes(),
                         .edges = data.graph.num_edges(),
                         .features = data.num_features(),
                         .classes = data.task == Task::Regression ? 0 : data.num_classes(),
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
  adjacency.for_each_one_way_edge([&](int32_t, int32_t) { ++summary.one_way_edges; });
  summary.isolated = summary.nodes - std::count(linked.begin(), linked.end(), true);
  return summary;
}

}  // namespace edgefuse
