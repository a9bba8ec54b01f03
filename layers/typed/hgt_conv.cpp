#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/functional.h>
#include <edgefuse/layers/typed/hetero_conv.h>
#include <edgefuse/layers/typed/hgt_conv.h>

namespace edgefuse {

HGTConv::HGTConv(const std::map<std::string, int64_t>& in_channels, int64_t out_channels,
                 const std::vector<EdgeType>& edge_types, const HGTConvOptions& options)
    : heads_(detail::at_least(1, options.heads, "HGTConv: heads")),
      channels_(detail::at_least(1, out_channels, "HGTConv: out_channels") / heads_) {
  if (out_channels % heads_ != 0)
    fail("HGTConv: {} heads cannot share {} channels", heads_, out_channels);
  for (const auto& [type, width] : in_channels) {
    nodes_[type] = {&child<Linear>("kqv_lin.lins." + type, width, 3 * out_channels),
                    &child<Linear>("out_lin.lins." + type, out_channels, out_channels),
                    parameter("skip." + type, ones({1}))};
  }
  for (const EdgeType& type : edge_types) {
    for (const std::string& end : {type.source, type.target}) {
      if (!nodes_.contains(end))
        fail("HGTConv: in_channels lacks the type {}", detail::in_quotes(end));
    }
    edges_.insert({type,
                   {std::ssize(edges_),
                    parameter("p_rel." + detail::joined(type, "__"), ones({1, heads_}))}});
  }
  const Shape matrices{heads_ * std::ssize(edges_), channels_, channels_};
  k_rel_ = parameter("k_rel.weight", uniform(matrices, 1 / std::sqrt(channels_)));
  v_rel_ = parameter("v_rel.weight", uniform(matrices, 1 / std::sqrt(channels_)));
}

Tensor HGTConv::matrix_of(const Tensor& matrices, const OfEdges& type) const {
  const Tensor blocks = matrices.unflatten(0, {heads_, std::ssize(edges_)}).select(1, type.number);
  const Tensor diagonal = eye(heads_, like(matrices)).reshape({heads_, 1, heads_, 1});
  return (blocks.unsqueeze(2) * diagonal).reshape({heads_ * channels_, heads_ * channels_});
}

// Each relation's matrices act at the targets, on the queries and on the sums. In a sample those
// are far fewer than the sources.
HeteroFeatures HGTConv::operator()(const HeteroFeatures& x, const HeteroGraph& graph) {
  const Scope scope(*this);
  enum Part : uint8_t { Key, Query, Value };
  std::map<std::pair<std::string, Part>, Tensor> projected;
  const auto by_head = [&](const Tensor& rows) { return rows.unflatten(1, {heads_, channels_}); };
  const auto part = [&](const std::string& type, Part which) {
    Tensor& rows = projected[{type, which}];
    if (rows.defined()) return rows;
    const Linear& kqv = *nodes_.at(type).kqv;
    const int64_t first = which * heads_ * channels_, end = first + heads_ * channels_;
    return rows = linear(detail::features_of("HGTConv", x, type), kqv.weight().slice(0, first, end),
                         kqv.bias().slice(0, first, end));
  };

  HeteroEdgeValues scores;
  for (const auto& [type, edges] : graph.relations()) {
    if (!edges_.contains(type)) fail("HGTConv: it was not built for the edges {}", to_string(type));
    const OfEdges& own = edges_.at(type);
    const Tensor queries = by_head(linear(part(type.target, Query), matrix_of(k_rel_, own)));
    scores[type] = (edges.dst(queries) * edges.src(by_head(part(type.source, Key)))).sum(2) *
                   (own.prior / std::sqrt(channels_));
  }
  HeteroFeatures out;
  for (const auto& [type, weights] : graph.softmax(scores)) {
    const Tensor values = graph[type].aggregate(by_head(part(type.source, Value)), weights);
    const Tensor sum = matmul(values.flatten(1), matrix_of(v_rel_, edges_.at(type)));
    Tensor& total = out[type.target];
    total = total.defined() ? total + sum : sum;
  }
  for (const auto& [type, own] : edges_) {
    if (!out.contains(type.target) && x.contains(type.target))
      out[type.target] = zero_rows(x.at(type.target), heads_ * channels_);
  }
  for (auto& [type, h] : out) {
    h = (*nodes_.at(type).out)(gelu(h));
    if (x.at(type).size(1) != h.size(1)) continue;
    const Tensor gate = sigmoid(nodes_.at(type).skip);
    h = gate * h + (1 - gate) * x.at(type);
  }
  return out;
}

}  // namespace edgefuse
