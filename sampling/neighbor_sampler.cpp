#include <edgefuse/sampling/neighbor_sampler.h>
#include <edgefuse/sampling/neighbors/neighborhoods.h>

namespace edgefuse {

NeighborSampler::NeighborSampler(const Graph& graph, const NeighborOptions& options)
    : neighborhoods_(std::make_shared<detail::Neighborhoods>(detail::plan_for(graph, options),
                                                             options.seed)) {}

NeighborBatch NeighborSampler::sample(const Tensor& seeds) const { return sample(Seeds{seeds}); }

NeighborBatch NeighborSampler::sample(const Tensor& seeds, uint64_t batch) const {
  return sample(Seeds{seeds}, batch);
}

NeighborBatch NeighborSampler::sample(const Seeds& seeds, std::optional<uint64_t> batch) const {
  return neighborhoods_->sample(seeds, batch);
}

}  // namespace edgefuse
