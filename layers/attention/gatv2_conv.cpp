#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/attention/gatv2_conv.h>

namespace edgefuse {

GATv2Conv::GATv2Conv(InChannels in_channels, int64_t out_channels, const GATv2ConvOptions& options)
    : AttentionConv({"GATv2Conv", in_channels, out_channels, options.heads, options.concat,
                     options.dropout, options.edge_dim}),
      options_(options) {
  if (options.share_weights && in_channels.source != in_channels.target) {
    fail("GATv2Conv: share_weights needs sources and targets of one width, not {} and {}",
         in_channels.source, in_channels.target);
  }
  const auto projection = [&](const char* name, int64_t in, int64_t out, bool bias) {
    return &child<Linear>(name, in, out,
                          LinearOptions{.bias = bias, .weight_initializer = Initializer::Glorot});
  };
  lin_l_ = projection("lin_l", in_channels.source, inner_width(), options.bias);
  lin_r_ = options.share_weights
               ? lin_l_
               : projection("lin_r", in_channels.target, inner_width(), options.bias);
  att_ = parameter("att", glorot({1, options.heads, out_channels}));
  if (options.edge_dim > 0) {
    lin_edge_ = projection("lin_edge", options.edge_dim, inner_width(), false);
  }
  if (options.residual) res_ = projection("res", in_channels.target, output_width(), false);
  if (options.bias) bias_ = parameter("bias", zeros({output_width()}));
}

Attention GATv2Conv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) {
  Edges edges{graph, edge_attr};
  if (options_.add_self_loops) edges = detail::with_new_self_loops(edges, options_.fill_value);

  const Tensor h_src = split_heads((*lin_l_)(x.source));
  const bool same_projection = !x.is_pair && options_.share_weights;
  const Tensor h_dst = same_projection ? h_src : split_heads((*lin_r_)(target_of(x)));
  const Tensor message = edges.graph.src(h_src);
  Tensor pair = message + edges.graph.dst(h_dst);
  if (edge_attr.defined()) pair = pair + split_heads((*lin_edge_)(edges.values));
  const Tensor score = (leaky_relu(pair, options_.negative_slope) * att_).sum(-1);
  const Tensor alpha = drop(edges.graph.softmax(score));

  Tensor out = merge_heads(edges.graph.sum(alpha.unsqueeze(-1) * message));
  if (res_ != nullptr) out = out + (*res_)(x.target);
  if (bias_.defined()) out = out + bias_;
  return {out, edges.graph, alpha};
}

}  // namespace edgefuse
