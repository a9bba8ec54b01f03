#pragma once

#include <array>

#include <edgefuse/datasets/tables/graph_tables.h>

namespace edgefuse::detail {

/// Whether a cell names a node, of either side. The draft's nodes must be known.
bool names_a_node(std::string_view cell, const GraphDraft& draft);

/// Each row's source and target, as int32 nodes.
using Endpoints = std::array<Tensor, 2>;

/// Finds them among the draft's nodes, with NodeIds::kNone for an id that those lack.
Endpoints find_endpoints(const Table& table, std::array<int, 2> ends, const GraphDraft& draft);

/// Gives the draft the nodes that are named: by value if all are whole numbers, else in the order
/// that they come. An empty cell is NodeIds::kNone.
Endpoints gather_endpoints(const Columns& columns, std::array<int, 2> ends, GraphDraft& draft);

}  // namespace edgefuse::detail
