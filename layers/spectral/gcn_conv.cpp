#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/edge_values.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/layers/conv/node_features.h>
#include <edgefuse/layers/spectral/gcn_conv.h>

namespace edgefuse {
namespace {

Tensor normalized(const Graph& graph, const Tensor& weight, const Tensor& degree) {
  // The inner `where` keeps a division by zero out of the gradient.
  const Tensor connected = degree > 0;
  const Tensor scale = where(connected, 1 / sqrt(where(connected, degree, 1)), 0);
  return graph.src(scale) * weight * graph.dst(scale);
}

bool adds_loops(const GCNConvOptions& options) {
  return options.add_self_loops.value_or(options.normalize);
}

Edges with_wanted_loops(const Edges& edges, const GCNConvOptions& options) {
  return adds_loops(options) ? add_remaining_self_loops(edges, options.improved ? 2 : 1) : edges;
}

Edges adjacency(const Edges& edges, const GCNConvOptions& options) {
  const auto [graph, weight] = with_wanted_loops(edges, options);
  if (!options.normalize) return {graph, weight};
  const Tensor degree = graph.sum(weight);
  require(degree >= 0, degree,
          "GCNConv: node {position} has the weighted degree {value}, but normalisation needs it to "
          "be 0 or more: change the weights, or set normalize = false");
  return {graph, normalized(graph, weight, degree)};
}

Edges adjacency_of_ones(const Graph& given, DType dtype, const GCNConvOptions& options) {
  const auto ones_on = [&](const Graph& graph) {
    return full_like(graph.targets().index().to(dtype), 1);
  };
  if (options.improved) return adjacency({given, ones_on(given)}, options);
  const Graph graph = with_wanted_loops({given, {}}, options).graph;
  const Tensor weight = ones_on(graph);
  return {graph, options.normalize ? normalized(graph, weight, graph.sum(weight)) : weight};
}

// These weights depend on the edges alone, so every layer and every call shares them.
Edges unweighted_adjacency(const Graph& graph, DType dtype, const GCNConvOptions& options) {
  if (!options.normalize && !adds_loops(options)) return {graph, {}};
  const std::string key =
      fmt::format("GCN weights: normalize {}, loops {}, improved {}, {}", options.normalize,
                  adds_loops(options), options.improved, to_string(dtype));
  return graph.derive_fusible(key, adjacency_of_ones, dtype, options);
}

}  // namespace

Edges gcn_norm(const Edges& edges, const GCNConvOptions& options, DType dtype) {
  return edges.values.defined() ? adjacency(edges, options)
                                : unweighted_adjacency(edges.graph, dtype, options);
}

GCNConv::GCNConv(int64_t in_channels, int64_t out_channels, const GCNConvOptions& options)
    : options_(options),
      lin_(child<Linear>("lin", in_channels, out_channels,
                         LinearOptions{.bias = false, .weight_initializer = Initializer::Glorot})) {
  if (options.bias) bias_ = parameter("bias", zeros({out_channels}));
}

Tensor GCNConv::forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight) {
  const Scope scope(*this);
  detail::check_features("GCNConv", x, lin_.weight().size(1));
  if (graph.bipartite()) fail("GCNConv: the graph is bipartite; GATConv and SAGEConv accept that");
  if (edge_weight.defined() &&
      (edge_weight.dim() != 1 || !same_rows(edge_weight, graph.targets().index()))) {
    fail("GCNConv: expected a weight for each of {} edges, got {}",
         to_string(detail::rows_of(graph.targets().index())),
         to_string(detail::dims_of(edge_weight)));
  }
  const Tensor h = lin_(x);
  const Tensor weight = edge_weight.defined() ? edge_weight.to(h.dtype()) : Tensor();
  return scope.output(sum_along(gcn_norm({graph, weight}, options_, h.dtype()), h));
}

Tensor GCNConv::forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                        const Tensor& edge_attr) {
  detail::refuse_unread("GCNConv", {}, edge_attr);
  return forward(x, graph, edge_weight);
}

Tensor GCNConv::propagate(const Tensor& x, const Edges& normalized) {
  const Scope scope(*this);
  detail::check_features("GCNConv", x, lin_.weight().size(1));
  return scope.output(sum_along(normalized, lin_(x)));
}

Tensor GCNConv::sum_along(const Edges& edges, const Tensor& h) const {
  const Tensor out = edges.graph.aggregate(h, edges.values);
  return bias_.defined() ? out + bias_ : out;
}

}  // namespace edgefuse
