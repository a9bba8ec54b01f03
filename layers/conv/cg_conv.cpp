
#include <edgefuse/layers/conv/cg_conv.h>
#include <edgefuse/layers/functional.h>
#include <edgefuse/layers/norms/norms.h>

namespace edgefuse {

CGConv::CGConv(InChannels channels, const CGConvOptions& options)
    : Conv({.layer = "CGConv",
            .channels = channels,
            .edges = options.edge_dim > 0 ? EdgeInput::Features : EdgeInput::Nothing,
            .edge_dim = options.edge_dim,
            .needs_targets = true}),
      aggr_(options.aggr),
      lin_f_(child<Linear>("lin_f", channels.source + channels.target + options.edge_dim,
                           channels.target, LinearOptions{.bias = options.bias})),
      lin_s_(child<Linear>("lin_s", channels.source + channels.target + options.edge_dim,
                           channels.target, LinearOptions{.bias = options.bias})),
      bn_(options.batch_norm
              ? &child<BatchNorm>("bn", channels.target, BatchNormOptions{.wrapped = false})
              : nullptr) {}

Tensor CGConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) {
  std::vector<Tensor> parts{graph.dst(x.target), graph.src(x.source)};
  if (edge_attr.defined()) parts.push_back(edge_attr);
  const Tensor z = cat(parts, 1);
  const Tensor sum = graph.reduce(sigmoid(lin_f_(z)) * softplus(lin_s_(z)), aggr_);
  return x.target + (bn_ != nullptr ? (*bn_)(sum) : sum);
}

}  // namespace edgefuse
