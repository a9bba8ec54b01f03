#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/functional.h>
#include <edgefuse/layers/typed/rgat_conv.h>

namespace edgefuse {

RGATConv::RGATConv(int64_t in_channels, int64_t out_channels, int64_t num_relations,
                   const RGATConvOptions& options)
    : Conv({.layer = "RGATConv",
            .channels = in_channels,
            .edges = EdgeInput::Type,
            .bipartite = false}),
      num_relations_(detail::at_least(1, num_relations, "RGATConv: num_relations")),
      out_channels_(detail::at_least(1, out_channels, "RGATConv: out_channels")),
      options_(options) {
  detail::at_least(1, in_channels, "RGATConv: in_channels");
  detail::probability(options.dropout, "RGATConv: dropout");
  const int64_t width = detail::at_least(1, options.heads, "RGATConv: heads") * out_channels;
  const int64_t bases = detail::at_least(0, options.num_bases, "RGATConv: num_bases");
  q_ = parameter("q", glorot({width, options.heads}));
  k_ = parameter("k", glorot({width, options.heads}));
  if (options.bias) bias_ = parameter("bias", zeros({options.concat ? width : out_channels}));
  if (bases > 0) att_ = parameter("att", glorot({num_relations, bases}));
  weight_ = parameter(bases > 0 ? "basis" : "weight",
                      glorot({bases > 0 ? bases : num_relations, in_channels, width}));
  // PyG has these, though only its other forms read them.
  parameter("w", ones({out_channels}));
  for (const char* name : {"l1", "b1", "b2"}) parameter(name, zeros({1, out_channels}));
  parameter("l2", zeros({out_channels, out_channels}));
}

Tensor RGATConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_type) {
  const Relation types(edge_type, num_relations_, "RGATConv: the type of edge {position}");
  const Tensor matrices =
      att_.defined()
          ? matmul(att_, weight_.flatten(1)).unflatten(1, {weight_.size(1), weight_.size(2)})
          : weight_;
  const Tensor messages = grouped_matmul(graph.src(x.source), matrices, types);
  const Tensor scores =
      grouped_matmul(graph.dst(x.target), matmul(matrices, q_), types) + matmul(messages, k_);
  const Tensor weights = dropout(graph.softmax(leaky_relu(scores, options_.negative_slope)),
                                 options_.dropout, training());
  const Tensor heads =
      graph.sum(weights.unsqueeze(2) * messages.unflatten(1, {options_.heads, out_channels_}));
  const Tensor out = options_.concat ? heads.flatten(1) : heads.mean(1);
  return bias_.defined() ? out + bias_ : out;
}

}  // namespace edgefuse
