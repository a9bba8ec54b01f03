#pragma once

#include <edgefuse/datasets/tables/edges/endpoints.h>

namespace edgefuse::detail {

// Tables of many graphs, in which a column says which graph each row is of.

/// Claims the nodes' column, if there is one, and sets the draft's `graphs`.
void read_graph_column(Columns& columns, GraphDraft& draft);

/// If ids recur from graph to graph, gives them with their graph's before, as in "7:0".
std::optional<NodeIds> ids_within_graphs(const Table& table, int column, GraphColumn& graphs);

/// Claims the edges' column. It throws if that is needed, and missing.
std::optional<int> claim_graph_of_edges(Columns& columns, const GraphColumn& graphs);

/// find_endpoints() for such ids. It throws for an unknown one, unless its edge is to be dropped.
Endpoints find_within_graphs(const Table& table, int graph_column, std::array<int, 2> ends,
                             const GraphDraft& draft);

/// Once all is read, makes the data a set of graphs. A label that the labelled nodes of each graph
/// share becomes that graph's.
void make_set_of_graphs(GraphDraft& draft);

}  // namespace edgefuse::detail
