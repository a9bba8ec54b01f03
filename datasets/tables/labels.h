#pragma once

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/datasets/tables/columns.h>

namespace edgefuse::detail {

/// Sets y, task and class_names from these columns.
void read_labels(const Columns& columns, const std::vector<int>& which, const LoadOptions& options,
                 Dataset& data);

}  // namespace edgefuse::detail
