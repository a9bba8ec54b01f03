#pragma once

#include <edgefuse/datasets/tables/graph_tables.h>

namespace edgefuse::detail {

/// The node that a cell names, or NodeIds::kNone. The draft's nodes must be known.
int32_t node_named(std::string_view cell, const GraphDraft& draft);

/// The graph whose edges go from one column to another. If the draft has no nodes yet, it gets
/// those that are named: by value if all are whole numbers, else in the order that they come.
Graph read_endpoints(const Table& table, int source, int target, GraphDraft& draft);

}  // namespace edgefuse::detail
