#pragma once

#include <cmath>

#include <edgefuse/serving.h>

namespace edgefuse::testing {

/// A random request on the host. Its edges are unsorted, and some are loops or repeats.
struct Query {
  Query(int64_t nodes, int64_t edges, int64_t features, const PredictorOptions& options = {})
      : x(randn({nodes, features})), edge_index((rand({2, edges}) * nodes).to(DType::Int64)) {
    if (options.edge_weights) edge_weight = rand({edges});
    if (options.edge_features > 0) edge_attr = randn({edges, options.edge_features});
  }

  static ArrayView view(const Tensor& values) {
    if (!values.defined()) return {};
    return {values.mutable_data<float>(), values.size(0), values.dim() > 1 ? values.size(1) : 1,
            values.device()};
  }

  Request request() const {
    const ArrayView edges(edge_index.data<int64_t>(), 2, edge_index.size(1), edge_index.device());
    return {view(x), edges.row(0), edges.row(1), view(edge_weight), view(edge_attr)};
  }

  Query to(Device device) const {
    Query moved = *this;
    for (Tensor* part : {&moved.x, &moved.edge_index, &moved.edge_weight, &moved.edge_attr}) {
      if (part->defined()) *part = part->to(device);
    }
    return moved;
  }

  Tensor served_by(Predictor::Context& context, int64_t outputs) const {
    Tensor out = full({x.size(0), outputs}, NAN);
    context.run(request(), view(out));
    return out;
  }

  Tensor eagerly(Module& model) const {
    const NoGrad no_grad;
    const Query placed = to(model.parameters().front().device());
    return model(placed.x, Graph(placed.edge_index, x.size(0)), placed.edge_weight,
                 placed.edge_attr)
        .to(Device::cpu());
  }

  Tensor x, edge_index, edge_weight, edge_attr;
};

}  // namespace edgefuse::testing
