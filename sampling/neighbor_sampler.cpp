#include <edgefuse/sampling/neighbor_sampler.h>
#include <edgefuse/sampling/neighbors/neighborhoods.h>

namespace edgefuse {

NeighborSampler::NeighborSampler(const Graph& graph, const NeighborOptions& options)
    : neighborhoods_(std::make_shared<detail::Neighborhoods>(
          detail::SamplePlan{std::make_shared<detail::SortedEdges>(graph, options.weights),
                             options.fanout, options.replace},
          options.seed)) {}

NeighborBatch NeighborSampler::sample(const Tensor& seeds) const {
  return neighborhoods_->sample(seeds, std::nullopt);
}

NeighborBatch NeighborSampler::sample(const Tensor& seeds, uint64_t batch) const {
  return neighborhoods_->sample(seeds, batch);
}

}  // namespace edgefuse
