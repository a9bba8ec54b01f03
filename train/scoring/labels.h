#pragma once

#include <edgefuse/datasets/dataset.h>

namespace edgefuse::detail {

/// Throws unless the data has training rows, a label in every row of each split, and, for
/// classification, more than one class.
void check_trainable(const Dataset& data);

}  // namespace edgefuse::detail
