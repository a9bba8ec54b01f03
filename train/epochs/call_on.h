#pragma once

#include <edgefuse/core/graph/edge_values.h>
#include <edgefuse/core/module/module.h>

namespace edgefuse::detail {

/// What the model gives, in its present mode, for a Dataset or anything with those fields. It
/// need not read the edges' values.
template <class Input>
Tensor call_on(Module& model, const Input& input) {
  const OptionalEdgeValues of_the_data(input.edge_weight, input.edge_attr);
  return model(input.x, input.graph, input.edge_weight, input.edge_attr, input.batch);
}

}  // namespace edgefuse::detail
