#include <edgefuse/core/ops.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/conv/mesh_graph_block.h>

namespace edgefuse {
namespace {

std::unique_ptr<Module> network(int64_t parts, int64_t channels,
                                const MeshGraphBlockOptions& options) {
  std::vector<int64_t> widths(
      detail::at_least(0, options.hidden_layers, "MeshGraphBlock: hidden_layers") + 2, channels);
  widths.front() *= parts;
  return mlp(widths, {.act = options.act, .norm = Norm::None});
}

constexpr LayerNormOptions kByRow{.mode = LayerNormMode::Node};

}  // namespace

MeshGraphBlock::MeshGraphBlock(int64_t channels, const MeshGraphBlockOptions& options)
    : Conv({.layer = "MeshGraphBlock",
            .channels = channels,
            .edges = EdgeInput::Features,
            .edge_dim = channels,
            .bipartite = false}),
      aggr_(options.aggr),
      edge_mlp_(child("edge_mlp", network(3, channels, options))),
      edge_norm_(child<LayerNorm>("edge_norm", channels, kByRow)),
      node_mlp_(child("node_mlp", network(2, channels, options))),
      node_norm_(child<LayerNorm>("node_norm", channels, kByRow)) {}

MeshGraphBlock::Features MeshGraphBlock::updated(const Features& features, const Graph& graph) {
  const auto& [x, e] = features;
  const Tensor m = edge_norm_(edge_mlp_(cat({graph.src(x), graph.dst(x), e}, 1)));
  return {x + node_norm_(node_mlp_(cat({x, graph.reduce(m, aggr_)}, 1))), e + m};
}

MeshGraphBlock::Features MeshGraphBlock::update(const Features& features, const Graph& graph) {
  const Scope scope(*this);
  return updated({features.nodes, inputs().check(features.nodes, graph, features.edges)}, graph);
}

Tensor MeshGraphBlock::compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) {
  return updated({x.source, edge_attr}, graph).nodes;
}

}  // namespace edgefuse
