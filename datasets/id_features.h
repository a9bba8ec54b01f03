#pragma once

#include <edgefuse/datasets/dataset.h>

namespace edgefuse {

/// For a LightGCN: replaces the features by one that numbers the nodes. The ids are kept in its
/// `preprocessing`, so that tables which are loaded with that find each node's row again.
Dataset with_id_features(Dataset data);

namespace detail {

/// Whether loading with these options gives it such features.
bool takes_id_features(const Dataset& data, const LoadOptions& options);

}  // namespace detail

}  // namespace edgefuse
