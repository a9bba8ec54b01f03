#include <algorithm>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/sampling/clusters.h>
#include <edgefuse/sampling/in_edges.h>

namespace edgefuse {

ClusterSampler::ClusterSampler(const Graph& graph, const Tensor& clusters, int64_t clusters_a_batch,
                               uint64_t seed)
    : whole_(std::make_shared<detail::InEdges>(graph)),
      clusters_a_batch_(std::min<int64_t>(clusters_a_batch, INT32_MAX)),
      seed_(seed) {
  if (clusters_a_batch < 1)
    fail("ClusterSampler: a batch cannot have {} clusters", clusters_a_batch);
  if (clusters.shape() != Shape{whole_->nodes()}) {
    fail("ClusterSampler: expected a cluster for each of {} nodes, got {}", whole_->nodes(),
         to_string(clusters.shape()));
  }
  members_ = detail::nodes_of_each_graph(
      detail::checked_nodes(clusters, whole_->nodes(), "the cluster of node"), whole_->nodes());
  std::erase_if(members_, [](const std::vector<int32_t>& nodes) { return nodes.empty(); });
  members_.shrink_to_fit();
}

int64_t ClusterSampler::num_batches() const {
  return detail::ceil_div(std::ssize(members_), clusters_a_batch_);
}

Subgraph ClusterSampler::sample(int64_t epoch, int64_t batch) const {
  if (batch < 0 || batch >= num_batches())
    fail("ClusterSampler: an epoch has {} batches, and so no batch {}", num_batches(), batch);
  const std::vector<int32_t> dealt =
      detail::stream_for(seed_, epoch, 0).permutation(std::ssize(members_));
  std::vector<int32_t> nodes;
  const int64_t end = std::min((batch + 1) * clusters_a_batch_, std::ssize(dealt));
  for (int64_t i = batch * clusters_a_batch_; i < end; ++i)
    nodes.insert(nodes.end(), members_[dealt[i]].begin(), members_[dealt[i]].end());
  return detail::induce(*whole_, nodes, 0);
}

}  // namespace edgefuse
