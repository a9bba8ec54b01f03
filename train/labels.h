#pragma once

#include <edgefuse/datasets/dataset.h>

namespace edgefuse::detail {

/// Throws unless the data has training rows, and a label in every row of each split.
void check_trainable(const Dataset& data);

}  // namespace edgefuse::detail
