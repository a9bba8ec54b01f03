#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/edge_values.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/layers/conv/conv.h>

namespace edgefuse {
namespace {

void check_nodes(const ConvInputs& inputs, const NodeFeatures& x, const Graph& graph) {
  detail::check_features(inputs.layer, x, inputs.channels);
  if (!inputs.bipartite && (graph.bipartite() || x.is_pair))
    fail("{}: the graph is bipartite, but this layer needs one set of nodes", inputs.layer);
  if (inputs.needs_targets && !x.target.defined())
    fail("{}: the target nodes need features", inputs.layer);
  // A single row would broadcast.
  if (x.target.defined() && !graph.targets().has_a_row_for_each_segment(x.target)) {
    fail("{}: the graph has {} targets, but their features are {}", inputs.layer,
         graph.num_targets(), to_string(detail::dims_of(x.target)));
  }
}

}  // namespace

Tensor ConvInputs::check(const NodeFeatures& x, const Graph& graph,
                         const Tensor& edge_values) const {
  check_nodes(*this, x, graph);
  const bool are_features = edges == EdgeInput::Features;
  if (!edge_values.defined()) {
    if ((are_features && !features_are_optional) || edges == EdgeInput::Type)
      fail("{}: the edges need {}", layer, are_features ? "features" : "types");
    return {};
  }
  if (edges == EdgeInput::Nothing)
    fail("{}: edge values were given, but this layer reads none", layer);
  Tensor values = are_features && edge_values.dim() == 1 ? edge_values.unsqueeze(1) : edge_values;
  if (values.dim() != (are_features ? 2 : 1) || !same_rows(values, graph.targets().index()) ||
      (edge_dim > 0 && values.size(1) != edge_dim)) {
    const std::string width = edge_dim > 0 ? std::to_string(edge_dim) : "features";
    fail("{}: expected edge values of [{}{}], got {}", layer,
         to_string(detail::rows_of(graph.targets().index())),
         are_features ? fmt::format(", {}", width) : "", to_string(detail::dims_of(edge_values)));
  }
  return edges == EdgeInput::Type ? values : values.to(x.source.dtype());
}

Tensor Conv::forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                     const Tensor& edge_attr) {
  if (inputs_.edges == EdgeInput::Features)
    return (*this)(x, graph, detail::features_or_weights(inputs_.layer, edge_weight, edge_attr));
  const bool reads_weights = inputs_.edges == EdgeInput::Weight;
  const bool reads_types = inputs_.edges == EdgeInput::Type;
  detail::refuse_unread(inputs_.layer, reads_weights ? Tensor() : edge_weight,
                        reads_types ? Tensor() : edge_attr);
  if (reads_weights) return (*this)(x, graph, edge_weight);
  return (*this)(x, graph, reads_types ? edge_attr : Tensor());
}

Tensor Conv::operator()(const NodeFeatures& x, const Graph& graph, const Tensor& edge_values) {
  const Scope scope(*this);
  return scope.output(compute(x, graph, inputs_.check(x, graph, edge_values)));
}

}  // namespace edgefuse
