#include <cmath>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/attention/transformer_conv.h>

namespace edgefuse {

TransformerConv::TransformerConv(InChannels in_channels, int64_t out_channels,
                                 const TransformerConvOptions& options)
    : AttentionConv({"TransformerConv", in_channels, out_channels, options.heads, options.concat,
                     options.dropout, options.edge_dim}),
      root_weight_(options.root_weight),
      score_scale_(1 / std::sqrt(static_cast<double>(out_channels))) {
  if (options.beta && !options.root_weight) {
    fail("TransformerConv: beta gates the skip term, so it needs root_weight");
  }
  const auto projection = [&](const char* name, int64_t in, int64_t out, bool bias) {
    return &child<Linear>(name, in, out, LinearOptions{.bias = bias});
  };
  lin_key_ = projection("lin_key", in_channels.source, inner_width(), options.bias);
  lin_query_ = projection("lin_query", in_channels.target, inner_width(), options.bias);
  lin_value_ = projection("lin_value", in_channels.source, inner_width(), options.bias);
  if (options.edge_dim > 0) {
    lin_edge_ = projection("lin_edge", options.edge_dim, inner_width(), false);
  }
  // PyG keeps this one even when it is unused, and its saved weights must find a place.
  lin_skip_ = projection("lin_skip", in_channels.target, output_width(), options.bias);
  if (options.beta) lin_beta_ = projection("lin_beta", 3 * output_width(), 1, false);
}

Attention TransformerConv::compute(const NodeFeatures& x, const Graph& graph,
                                   const Tensor& edge_attr) {
  const Tensor query = graph.dst(split_heads((*lin_query_)(target_of(x))));
  Tensor key = graph.src(split_heads((*lin_key_)(x.source)));
  Tensor value = graph.src(split_heads((*lin_value_)(x.source)));
  if (lin_edge_ != nullptr) {
    if (!edge_attr.defined()) fail("TransformerConv: edge_dim is set, so it needs edge features");
    const Tensor edge = split_heads((*lin_edge_)(edge_attr));
    key = key + edge;
    value = value + edge;
  }
  const Tensor alpha = graph.softmax((query * key).sum(-1) * score_scale_);
  const Tensor messages = merge_heads(graph.sum(drop(alpha).unsqueeze(-1) * value));
  return {root_weight_ ? add_skip(messages, x.target) : messages, graph, alpha};
}

Tensor TransformerConv::add_skip(const Tensor& messages, const Tensor& x_target) {
  const Tensor skip = (*lin_skip_)(x_target);
  if (lin_beta_ == nullptr) return messages + skip;
  const Tensor beta = sigmoid((*lin_beta_)(cat({messages, skip, messages - skip}, 1)));
  return beta * skip + (1 - beta) * messages;
}

}  // namespace edgefuse
