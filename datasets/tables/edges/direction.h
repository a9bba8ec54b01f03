#pragma once

#include <vector>

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/datasets/tables/columns.h>

namespace edgefuse::detail {

/// The rows that the file calls undirected: in a column such as Gephi's Type, which it claims, or
/// in the first comment, as SNAP and KONECT do. Empty if there are none.
std::vector<bool> undirected_rows(Columns& columns);

/// Adds the reverse of each of these edges that lacks one, with the same weight and features.
Dataset with_reverses(Dataset data, const std::vector<bool>& is_undirected);

}  // namespace edgefuse::detail
