#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/products.h>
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

Tensor HGTConv::through(const Tensor& matrices, const OfEdges& type, const Tensor& x) const {
  return einsum("nhi,hio->nho",
                {x, matrices.unflatten(0, {heads_, std::ssize(edges_)}).select(1, type.number)});
}

HeteroFeatures HGTConv::operator()(const HeteroFeatures& x, const HeteroGraph& graph) {
  const Scope scope(*this);
  enum Part : uint8_t { Key, Query, Value };
  HeteroFeatures projected;
  const auto part = [&](const std::string& type, Part which) {
    Tensor& all = projected[type];
    if (!all.defined())
      all = (*nodes_.at(type).kqv)(detail::features_of("HGTConv", x, type))
                .unflatten(1, {3, heads_, channels_});
    return all.select(1, which);
  };

  HeteroEdgeValues scores;
  for (const auto& [type, edges] : graph.relations()) {
    if (!edges_.contains(type)) fail("HGTConv: it was not built for the edges {}", to_string(type));
    const OfEdges& own = edges_.at(type);
    const Tensor keys = edges.src(through(k_rel_, own, part(type.source, Key)));
    scores[type] =
        (edges.dst(part(type.target, Query)) * keys).sum(2) * (own.prior / std::sqrt(channels_));
  }
  HeteroFeatures out;
  for (const auto& [type, weights] : graph.softmax(scores)) {
    const Tensor sum =
        graph[type].aggregate(through(v_rel_, edges_.at(type), part(type.source, Value)), weights);
    Tensor& total = out[type.target];
    total = total.defined() ? total + sum : sum;
  }
  for (const auto& [type, own] : edges_) {
    if (!out.contains(type.target) && x.contains(type.target))
      out[type.target] = zero_rows(x.at(type.target), heads_ * channels_);
  }
  for (auto& [type, h] : out) {
    h = (*nodes_.at(type).out)(gelu(h.flatten(1)));
    if (x.at(type).size(1) != h.size(1)) continue;
    const Tensor gate = sigmoid(nodes_.at(type).skip);
    h = gate * h + (1 - gate) * x.at(type);
  }
  return out;
}

}  // namespace edgefuse
