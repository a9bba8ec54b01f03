#include <cmath>
#include <utility>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/indexing.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/datasets/tables/graph_column.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

// So that 7.0, as pandas may write it, is 7.
std::string plain_id(std::string_view cell) {
  const std::optional<int64_t> number =
      cell.starts_with('0') && !cell.starts_with("0.") ? std::nullopt : whole_number(cell);
  return number ? std::to_string(*number) : std::string(cell);
}

std::string id_in(std::string_view graph, std::string_view id) {
  return plain_id(graph) + ':' + plain_id(id);
}

/// For each graph and column, the largest value that its nodes have, or −∞; and whether they
/// differ.
struct Spread {
  Spread(const Tensor& values, const Tensor& is_known, const Membership& batch)
      : largest(batch.max(where(is_known, values.to(DType::Float64), -HUGE_VAL))),
        differs(largest > -batch.max(where(is_known, -values.to(DType::Float64), -HUGE_VAL))) {}

  Tensor largest, differs;
};

// If only a few graphs have two labels, those are more likely slips than labels of nodes.
void move_shared_labels_to_graphs(GraphDraft& draft, const std::vector<std::string>& names) {
  Dataset& data = draft.data;
  const bool are_classes = data.y.dim() == 1;
  const Spread labels(data.y, are_classes ? data.y >= 0 : eq(data.y, data.y), data.batch);
  const Tensor mixed = mask_to_index(are_classes ? labels.differs : any(labels.differs, 1));
  if (10 * mixed.numel() > std::ssize(names)) return;
  if (mixed.numel() > 0)
    fail(
        "{}: the nodes of the graph {} differ in their label, as those of most graphs do not. Mend "
        "it, or if the labels are the nodes' own, give --graph none",
        draft.nodes_file, in_quotes(names[mixed.select(0, 0).item<int64_t>()]));
  data.graph_y =
      where(labels.largest > -HUGE_VAL, labels.largest, are_classes ? -1 : NAN).to(data.y.dtype());
  data.y = {};
  if (!draft.has_split) return;
  for (Tensor* split : {&data.train, &data.val, &data.test})
    *split = mask_to_index(data.batch.sum(degree(*split, *draft.nodes)) > 0);
}

}  // namespace

void read_graph_column(Columns& columns, GraphDraft& draft) {
  const LoadOptions& options = draft.options;
  const Table& table = columns.table();
  std::string name = options.columns.graph;
  if (options.encoding && name != "none" && !table.find(name)) name.clear();
  std::optional<int> column = columns.claim(name, {}, "graph");
  if (name.empty() && options.encoding) {
    column = columns.as_in(options.encoding->node_roles, "graph");
  } else if (name.empty() && options.version > 1) {
    column = table.find_usual({"graphid"});
    const TableOptions& given = options.columns;
    if (!column || !columns.is_free(*column) || table.is_among(*column, {given.id}) ||
        table.is_among(*column, given.ignore) || table.is_among(*column, given.features) ||
        table.is_among(*column, given.categorical))
      return;
  }
  if (!column) return;

  GraphColumn graphs{table.name(*column)};
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string id = plain_id(table.cell(row, *column));
    if (id.empty()) table.fail_at(row, *column, "the graph's id is empty");
    graphs.of_nodes.push_back(graphs.ids.insert(id, NodeIds::hash(id)));
  }
  // One that never repeats names the nodes.
  if (name.empty() && !options.encoding && std::ssize(graphs.ids.names()) == table.rows()) return;
  columns.claim(*column, "graph");
  draft.graphs = std::move(graphs);
}

std::optional<NodeIds> ids_within_graphs(const Table& table, int column, GraphColumn& graphs) {
  NodeIds ids, alone;
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (cell.empty()) table.fail_at(row, column, "the id is empty");
    const std::string id = id_in(graphs.ids.names()[graphs.of_nodes[row]], cell);
    if (const int32_t first = ids.insert(id, NodeIds::hash(id)); first != row)
      table.fail_at(row, column,
                    fmt::format("the id {} is a duplicate of that on line {}, in the same graph",
                                in_quotes(cell), table.line(first)));
    alone.insert(cell, NodeIds::hash(cell));
  }
  graphs.has_local_ids = std::ssize(alone.names()) < table.rows();
  return graphs.has_local_ids ? std::optional(std::move(ids)) : std::nullopt;
}

std::optional<int> claim_graph_of_edges(Columns& columns, const GraphColumn& graphs) {
  if (!graphs.has_local_ids && !columns.table().find(graphs.name)) return std::nullopt;
  return columns.claim(
      columns.table().require(graphs.name, "each edge's graph, as the nodes' ids recur"), "graph");
}

Endpoints find_within_graphs(const Table& table, int graph_column, std::array<int, 2> ends,
                             const GraphDraft& draft) {
  std::array<std::vector<int32_t>, 2> nodes;
  for (int64_t i = 0; draft.ids && i < 2 * table.rows(); ++i) {
    const std::string_view graph = table.cell(i / 2, graph_column),
                           cell = table.cell(i / 2, ends[i % 2]);
    const std::string id = id_in(graph, cell);
    if (nodes[i % 2].emplace_back(draft.ids->find(id, NodeIds::hash(id))) == NodeIds::kNone &&
        draft.options.columns.unknown_ends != UnknownEnds::Drop)
      table.fail_at(i / 2, ends[i % 2],
                    fmt::format("the graph {} has no node {} in {}. Give --unknown-ends drop to "
                                "leave such edges out",
                                in_quotes(graph), in_quotes(cell), draft.nodes_file));
  }
  return {tensor(nodes[0]), tensor(nodes[1])};
}

void make_set_of_graphs(GraphDraft& draft) {
  if (!draft.graphs) return;
  Dataset& data = draft.data;
  const GraphColumn& graphs = *draft.graphs;
  if (std::ssize(graphs.of_nodes) != draft.nodes)
    fail("nodes that only the edges name are in no graph: give --graph none, or list them in {}",
         draft.nodes_file);
  const Tensor index = tensor(graphs.of_nodes);
  if (const Tensor crosses = ne(data.graph.src(index), data.graph.dst(index));
      any(crosses).item<bool>())
    fail("edge {} joins two graphs: if {} does not name separate graphs, give --graph none",
         mask_to_index(crosses).select(0, 0).item<int64_t>() + 1, in_quotes(graphs.name));
  data.batch = {index, std::ssize(graphs.ids.names())};
  data.graph_ids = std::make_shared<const std::vector<std::string>>(graphs.ids.names());
  if (data.y.defined()) move_shared_labels_to_graphs(draft, graphs.ids.names());
}

}  // namespace edgefuse::detail
