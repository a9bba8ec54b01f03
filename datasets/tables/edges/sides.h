#pragma once

// Tables whose sources and targets have ids of their own, as users and movies do.

#include <array>
#include <string>

#include <edgefuse/datasets/tables/edges/endpoints.h>

namespace edgefuse::detail {

/// What the ids of a side begin with in Dataset::ids.
inline std::string id_prefix(const std::string& side) { return side + ':'; }

/// Makes two nodes of an id that is in both columns, if the user, the file or the columns' names
/// say so. Throws if that matters and nothing decides.
void separate_sides(const Table& table, std::array<int, 2> ends, const Endpoints& nodes,
                    GraphDraft& draft);

/// The ids of a pair of nodes as the user's table has them: with two sides, the source's first, and
/// without their prefixes. Two nodes of one side keep theirs.
std::array<std::string, 2> ids_of_pair(const Dataset& data, int64_t first, int64_t second);

/// Swaps the ends if their names show that they come in the other order than a model's two sides.
void order_as_sides(const Table& table, std::array<int, 2>& ends, const LoadOptions& options);

}  // namespace edgefuse::detail
