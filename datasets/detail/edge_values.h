#pragma once

#include <edgefuse/datasets/dataset.h>

namespace edgefuse::detail {

/// For a graph whose edges were chosen from its old ones, gives each the values of its origin.
inline void take_edge_values(Dataset& data, const Tensor& origins) {
  for (Tensor* values : {&data.edge_weight, &data.edge_attr, &data.edge_time, &data.edge_split}) {
    if (values->defined()) *values = values->rows(origins.to(values->device()));
  }
}

inline bool has_edge_values(const Dataset& data) {
  return data.edge_weight.defined() || data.edge_attr.defined() || data.edge_time.defined() ||
         data.edge_split.defined();
}

}  // namespace edgefuse::detail
