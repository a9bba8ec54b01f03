#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/edge_values.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/attention/gps_conv.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/conv/node_features.h>
#include <edgefuse/layers/linear.h>

namespace edgefuse {
namespace {

// An edge from each node to each of the same graph, itself too.
Edges pairs_within_graphs(const Graph& nodes_to_graphs) {
  const std::vector<int32_t> graphs = nodes_to_graphs.targets().index().to_vector<int32_t>();
  std::vector<std::vector<int32_t>> members(nodes_to_graphs.num_targets());
  for (int32_t node = 0; node < std::ssize(graphs); ++node) members[graphs[node]].push_back(node);
  int64_t pairs = 0;
  for (const auto& nodes : members) pairs += std::ssize(nodes) * std::ssize(nodes);
  if (pairs >= INT32_MAX)
    fail("GPSConv: the batch has {} pairs of nodes, which is too many", pairs);
  const Tensor ends = empty({2, pairs}, {.dtype = DType::Int32});
  auto* next = ends.data_to_fill<int32_t>();
  for (int32_t target = 0; target < std::ssize(graphs); ++target) {
    for (const int32_t source : members[graphs[target]]) {
      next[pairs] = target;
      *next++ = source;
    }
  }
  return {Graph(ends.to(nodes_to_graphs.device()), std::ssize(graphs)), {}};
}

}  // namespace

GPSConv::GPSConv(int64_t channels, std::unique_ptr<Module> conv, const GPSConvOptions& options)
    : channels_(channels),
      dropout_(detail::probability(options.dropout, "GPSConv: dropout")),
      conv_(conv ? &child("conv", std::move(conv)) : nullptr),
      attn_(child<MultiheadAttention>(
          "attn", channels, options.heads,
          MultiheadAttentionOptions{.dropout = options.attention_dropout})),
      mlp_(child<Sequential>("mlp")) {
  mlp_.add<Linear>(channels, 2 * channels);
  mlp_.add<Activate>(options.act);
  mlp_.add<Dropout>(dropout_);
  mlp_.add<Linear>(2 * channels, channels);
  mlp_.add<Dropout>(dropout_);
  for (size_t i = 0; i < norms_.size(); ++i)
    norms_[i] = &child(fmt::format("norm{}", i + 1), make_norm(options.norm, channels));
}

Tensor GPSConv::forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                        const Tensor& edge_attr, const Membership& batch) {
  detail::check_features("GPSConv", x, channels_);
  if (conv_ == nullptr) detail::refuse_unread("GPSConv", edge_weight, edge_attr);
  const auto residual = [&](Module* norm, const Tensor& change) {
    return (*norm)(x + dropout(change, dropout_, training()), batch);
  };
  Tensor h =
      residual(norms_[1],
               batch.defined()
                   ? attn_.attend_along(
                         x, batch.graph().derive("pairs within graphs", pairs_within_graphs).graph)
                   : attn_(x));
  if (conv_ != nullptr)
    h = residual(norms_[0], (*conv_)(x, graph, edge_weight, edge_attr, batch)) + h;
  return (*norms_[2])(h + mlp_(h), batch);
}

}  // namespace edgefuse
