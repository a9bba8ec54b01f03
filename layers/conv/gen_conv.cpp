#include <utility>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/layers/activations.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/conv/gen_conv.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {

GENConv::GENConv(InChannels in_channels, int64_t out_channels, const GENConvOptions& options)
    : Conv({.layer = "GENConv",
            .channels = in_channels,
            .edges = EdgeInput::Features,
            .edge_dim = options.edge_dim > 0 ? options.edge_dim : out_channels,
            .features_are_optional = options.edge_dim == 0}),
      eps_(options.eps),
      mlp_(child<Sequential>("mlp")) {
  const LinearOptions biased{.bias = options.bias};
  const auto projection = [&](const char* name, int64_t width) -> Module* {
    return width > 0 && width != out_channels ? &child<Linear>(name, width, out_channels, biased)
                                              : nullptr;
  };
  lin_src_ = projection("lin_src", in_channels.source);
  lin_edge_ = projection("lin_edge", options.edge_dim);
  lin_dst_ = projection("lin_dst", in_channels.target);
  using enum GENAggregation;
  if (options.aggr == Softmax) {
    aggr_ = &child<SoftmaxAggregation>("aggr_module", options.t, options.learn_t);
  } else if (options.aggr == PowerMean) {
    aggr_ = &child<PowerMeanAggregation>("aggr_module", options.p, options.learn_p);
  } else {
    const Aggregator other = options.aggr == Mean ? Aggregator::Mean : Aggregator::Max;
    aggr_ = &child<BasicAggregation>("aggr_module", options.aggr == Sum ? Aggregator::Sum : other);
  }
  if (options.norm > Norm::Layer) fail("GENConv: its norm must be none, batch or layer");
  int64_t width = out_channels;
  for (int64_t layer = 1; layer < detail::at_least(1, options.num_layers, "GENConv: num_layers");
       ++layer) {
    const int64_t inputs = std::exchange(width, out_channels * options.expansion);
    mlp_.add<Linear>(inputs, width, biased);
    if (options.norm == Norm::Batch) mlp_.add<BatchNorm>(width, BatchNormOptions{.wrapped = false});
    if (options.norm == Norm::Layer)
      mlp_.add<LayerNorm>(width, LayerNormOptions{.mode = LayerNormMode::Node});
    mlp_.add<ReLU>();
    mlp_.add<Sequential>();  // PyG has a dropout of 0 here, which its names count.
  }
  mlp_.add<Linear>(width, out_channels, biased);
  if (options.msg_norm)
    message_scale_ = options.learn_msg_scale ? parameter("msg_norm.scale", ones({1}))
                                             : buffer("msg_norm.scale", ones({1}));
}

Tensor GENConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) {
  const auto through = [](Module* map, const Tensor& values) {
    return map != nullptr ? (*map)(values) : values;
  };
  const Tensor sources = through(lin_src_, x.source);
  const Tensor m =
      edge_attr.defined() ? graph.src(sources) + through(lin_edge_, edge_attr) : graph.src(sources);
  Tensor out = (*aggr_)(relu(m) + eps_, graph.targets());
  if (message_scale_.defined())
    out = normalize(out) * norm(x.target.defined() ? x.target : sources, 1, true) * message_scale_;
  return mlp_(x.target.defined() ? out + through(lin_dst_, x.target) : out);
}

}  // namespace edgefuse
