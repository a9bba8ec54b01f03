#pragma once

#include <array>

#include <edgefuse/datasets/tables/graph_tables.h>

namespace edgefuse::detail {

/// Claims the columns of the source and the target: those that the user or a model names, else
/// those that their names or values show. Throws if nothing decides.
std::array<int, 2> claim_ends(Columns& columns, const GraphDraft& draft);

/// The plain names of a column of weights.
inline const std::vector<std::string_view> kWeightNames{"weight", "weights", "edgeweight", "w"};

}  // namespace edgefuse::detail
