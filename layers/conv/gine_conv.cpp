#include <algorithm>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/conv/gine_conv.h>

namespace edgefuse {

GINEConv::GINEConv(std::unique_ptr<Module> nn, const GINEConvOptions& options)
    : GINConv({"GINEConv", 0, EdgeInput::Features, options.edge_dim}, std::move(nn),
              {options.eps, options.train_eps}) {
  if (options.edge_dim == 0) return;
  const std::vector<Tensor> all = parameters();
  const auto first = std::ranges::find(all, 2, &Tensor::dim);
  if (first == all.end()) fail("GINEConv: with an edge_dim, its nn must begin with a Linear");
  lin_ = &child<Linear>("lin", options.edge_dim, first->size(1));
}

Tensor GINEConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) {
  const Tensor e = lin_ != nullptr ? (*lin_)(edge_attr) : edge_attr;
  if (e.size(1) != x.source.size(1))
    fail("GINEConv: the nodes have {} features and the edges {}; an edge_dim maps one to the other",
         x.source.size(1), e.size(1));
  return update(x.target, graph.sum(relu(graph.src(x.source) + e)));
}

}  // namespace edgefuse
