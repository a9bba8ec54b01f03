#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/attention/gat_conv.h>

namespace edgefuse {

GATConv::GATConv(InChannels in_channels, int64_t out_channels, const GATConvOptions& options)
    : AttentionConv({"GATConv", in_channels, out_channels, options.heads, options.concat,
                     options.dropout, options.edge_dim}),
      options_(options) {
  const auto projection = [&](const char* name, int64_t in, int64_t out) {
    return &child<Linear>(name, in, out,
                          LinearOptions{.bias = false, .weight_initializer = Initializer::Glorot});
  };
  lin_src_ = projection(in_channels.is_pair ? "lin_src" : "lin", in_channels.source, inner_width());
  lin_dst_ =
      in_channels.is_pair ? projection("lin_dst", in_channels.target, inner_width()) : lin_src_;
  const Shape attention{1, options.heads, out_channels};
  att_src_ = parameter("att_src", glorot(attention));
  att_dst_ = parameter("att_dst", glorot(attention));
  if (options.edge_dim > 0) {
    lin_edge_ = projection("lin_edge", options.edge_dim, inner_width());
    att_edge_ = parameter("att_edge", glorot(attention));
  }
  if (options.residual) res_ = projection("res", in_channels.target, output_width());
  if (options.bias) bias_ = parameter("bias", zeros({output_width()}));
}

Attention GATConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) {
  Edges edges{graph, edge_attr};
  if (options_.add_self_loops) edges = detail::with_new_self_loops(edges, options_.fill_value);

  const Tensor h_src = split_heads((*lin_src_)(x.source));
  Tensor score = edges.graph.src((h_src * att_src_).sum(-1));
  if (x.target.defined()) {
    const bool same_projection = !x.is_pair && lin_dst_ == lin_src_;
    const Tensor h_dst = same_projection ? h_src : split_heads((*lin_dst_)(x.target));
    score = score + edges.graph.dst((h_dst * att_dst_).sum(-1));
  }
  if (edge_attr.defined()) score = score + edge_scores(edges.values);
  const Tensor alpha = drop(edges.graph.softmax(leaky_relu(score, options_.negative_slope)));

  Tensor out = merge_heads(edges.graph.aggregate(h_src, alpha));
  if (res_ != nullptr && x.target.defined()) out = out + (*res_)(x.target);
  if (bias_.defined()) out = out + bias_;
  return {out, edges.graph, alpha};
}

// a · (W e) is (a W) · e, and the second form makes no tensor of [edges, heads, channels].
Tensor GATConv::edge_scores(const Tensor& edge_attr) const {
  const Tensor attention = att_edge_.squeeze(0);
  const Tensor weight = lin_edge_->weight().unflatten(0, attention.shape());
  return linear(edge_attr, (attention.unsqueeze(-1) * weight).sum(1));
}

}  // namespace edgefuse
