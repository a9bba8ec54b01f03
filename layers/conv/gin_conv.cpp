#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/conv/gin_conv.h>

namespace edgefuse {

GINConv::GINConv(std::unique_ptr<Module> nn, const GINConvOptions& options)
    : GINConv({"GINConv"}, std::move(nn), options) {}

GINConv::GINConv(const ConvInputs& inputs, std::unique_ptr<Module> nn,
                 const GINConvOptions& options)
    : Conv(inputs), nn_(child("nn", std::move(nn))) {
  const Tensor eps = full({1}, options.eps);
  eps_ = options.train_eps ? parameter("eps", eps) : buffer("eps", eps);
}

Tensor GINConv::update(const Tensor& x, const Tensor& total) {
  return nn_(x.defined() ? (1 + eps_) * x + total : total);
}

Tensor GINConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& /*edge_values*/) {
  return update(x.target, graph.aggregate(x.source));
}

}  // namespace edgefuse
