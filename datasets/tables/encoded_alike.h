#pragma once

#include <edgefuse/datasets/dataset.h>

namespace edgefuse::detail {

/// Whether they are a model's, and fix how nodes get features. Not if it was trained on an array.
inline bool decides_node_columns(const LoadOptions& options) {
  return options.encoding && (options.has_degree_features || !options.encoding->nodes.empty());
}

/// Throws if the data was converted from tables otherwise than a model's `options` ask. Warns where
/// one of the two did not come from tables, so that it cannot tell.
void check_encoded_alike(const Dataset& data, const LoadOptions& options);

}  // namespace edgefuse::detail
