#pragma once

// Edges that name a node which is not known, or none.

#include <edgefuse/datasets/tables/edges/endpoints.h>

namespace edgefuse::detail {

/// Throws for the first, adding `advice`.
void refuse_unknown_ends(const Table& table, std::array<int, 2> ends, const Endpoints& nodes,
                         const GraphDraft& draft, std::string_view advice = "");

/// Refuses them, drops their rows or adds their nodes to the draft, as its options say.
void settle_unknown_ends(Columns& columns, std::array<int, 2> ends, Endpoints& nodes,
                         GraphDraft& draft);

}  // namespace edgefuse::detail
