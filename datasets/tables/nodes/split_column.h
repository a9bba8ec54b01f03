#pragma once

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/datasets/tables/columns.h>

namespace edgefuse::detail {

/// Whether a column's cells say train and also val or test, whatever its name.
bool holds_a_split(const Table& table, int column);

/// Claims a column that names each node's split, or a mask column for each split, and sets train,
/// val and test from them. Returns whether there is any.
bool read_split(Columns& columns, const LoadOptions& options, Dataset& data);

/// The same for edges with no labels, as Dataset::edge_split. Undefined if there is none.
Tensor read_split_of_links(Columns& columns, const LoadOptions& options);

}  // namespace edgefuse::detail
