#pragma once

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/datasets/tables/columns.h>

namespace edgefuse::detail {

/// Claims a column that names each node's split, or a mask column for each split, and sets train,
/// val and test from them. Returns whether there is any.
bool read_split(Columns& columns, const TableOptions& options, Dataset& data);

}  // namespace edgefuse::detail
