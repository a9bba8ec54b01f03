#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/edge_values.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/layers/attention/attention_conv.h>
#include <edgefuse/layers/checks.h>

namespace edgefuse {

AttentionConv::AttentionConv(const Layout& layout) : layout_(layout) {
  const std::string name = layout.name;
  detail::at_least(1, layout.out_channels, name + ": out_channels");
  detail::at_least(1, layout.heads, name + ": heads");
  detail::at_least(0, layout.edge_dim, name + ": edge_dim");
  detail::probability(layout.dropout, name + ": dropout");
}

Attention AttentionConv::attend(const NodeFeatures& x, const Graph& graph,
                                const Tensor& edge_attr) {
  const Scope scope(*this);
  detail::check_features(layout_.name, x, layout_.in_channels);
  const auto finish = [&](Attention result) {
    result.out = scope.output(result.out);
    return result;
  };
  if (!edge_attr.defined()) return finish(compute(x, graph, {}));

  if (layout_.edge_dim == 0) {
    fail("{}: edge features were given, but the layer was built without edge_dim", layout_.name);
  }
  const Tensor matrix = edge_attr.dim() == 1 ? edge_attr.unsqueeze(1) : edge_attr;
  // The rows are compared too, since a single one would broadcast over all edges.
  if (matrix.dim() != 2 || matrix.size(1) != layout_.edge_dim ||
      !same_rows(matrix, graph.targets().index())) {
    fail("{}: expected features of [{}, {}] for the edges, got {}", layout_.name,
         to_string(detail::rows_of(graph.targets().index())), layout_.edge_dim,
         to_string(detail::dims_of(edge_attr)));
  }
  return finish(compute(x, graph, matrix));
}

Tensor AttentionConv::edge_input(const Tensor& edge_weight, const Tensor& edge_attr) const {
  if (layout_.edge_dim > 0)
    return detail::features_or_weights(layout_.name, edge_weight, edge_attr);
  detail::refuse_unread(layout_.name, edge_weight, edge_attr);
  return {};
}

Tensor AttentionConv::split_heads(const Tensor& x) const {
  return x.unflatten(1, {layout_.heads, layout_.out_channels});
}

Tensor AttentionConv::merge_heads(const Tensor& x) const {
  return layout_.concat || layout_.heads == 1 ? x.flatten(1) : x.mean(1);
}

Tensor AttentionConv::drop(const Tensor& weights) const {
  return dropout(weights, layout_.dropout, training());
}

const Tensor& AttentionConv::target_of(const NodeFeatures& x) const {
  if (!x.target.defined()) fail("{}: the target nodes need features", layout_.name);
  return x.target;
}

}  // namespace edgefuse
