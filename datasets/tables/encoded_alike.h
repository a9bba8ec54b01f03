#pragma once

#include <edgefuse/datasets/dataset.h>

namespace edgefuse::detail {

/// Throws if the data was converted from tables otherwise than a model's `options` ask. Warns where
/// one of the two did not come from tables, so that it cannot tell.
void check_encoded_alike(const Dataset& data, const LoadOptions& options);

}  // namespace edgefuse::detail
