#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/conv/nn_conv.h>

namespace edgefuse {

NNConv::NNConv(InChannels in_channels, int64_t out_channels, std::unique_ptr<Module> nn,
               const NNConvOptions& options)
    : Conv({"NNConv", in_channels, EdgeInput::Features}),
      matrix_{in_channels.source, out_channels},
      aggr_(options.aggr),
      nn_(child("nn", std::move(nn))) {
  if (options.root_weight)
    lin_ = &child<Linear>("lin", in_channels.target, out_channels, LinearOptions{.bias = false});
  if (options.bias) bias_ = parameter("bias", zeros({out_channels}));
}

Tensor NNConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) {
  const Tensor entries = nn_(edge_attr);
  if (entries.size(1) != numel(matrix_))
    fail("NNConv: its nn gives {} values for an edge, but must fill {}", entries.size(1),
         to_string(matrix_));
  const Tensor messages = (graph.src(x.source).unsqueeze(2) * entries.unflatten(1, matrix_)).sum(1);
  Tensor out = graph.reduce(messages, aggr_);
  if (lin_ != nullptr && x.target.defined()) out = out + (*lin_)(x.target);
  return bias_.defined() ? out + bias_ : out;
}

}  // namespace edgefuse
