#include <algorithm>
#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/indexing.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/datasets/tables/column_names.h>
#include <edgefuse/datasets/tables/edges/endpoints.h>
#include <edgefuse/datasets/tables/graph_tables.h>
#include <edgefuse/datasets/tables/nodes/labels.h>
#include <edgefuse/datasets/tables/nodes/split_column.h>

namespace edgefuse::detail {
namespace {

// A class may have such a name too: then it recurs, or is a "y" below other lines.
std::vector<std::string_view> header_names_in_list(std::string_view text) {
  const std::string lowered = lowercase(text);
  const std::vector<std::string_view> words = split(lowered, " \t\r\n\"");
  std::vector<std::string_view> names = kLabelNames;
  std::erase_if(names, [&](std::string_view name) {
    return std::ranges::count(words, name) > (name == "y" && words.front() != name ? 0 : 1);
  });
  return names;
}

int claim_label(Columns& columns) {
  if (const auto column = columns.claim("", kLabelNames, "label")) return *column;
  std::vector<int> free = columns.free_columns();
  std::erase_if(free, [&](int column) {
    return holds_a_split(columns.table(), column) || columns.table().is_row_index(column);
  });
  if (free.size() != 1)
    fail("beside the ids, it must have one column of labels, or one that is named 'label'");
  return columns.claim(free.front(), "label");
}

/// The node that each row is about.
Tensor nodes_of_rows(const Table& table, int column, const GraphDraft& draft) {
  Tensor nodes = find_endpoints(table, {column, column}, draft)[0];
  std::vector<int64_t> row_of(draft.nodes.value_or(0), -1);
  for (int64_t row = 0; const int64_t node : nodes.to_vector<int64_t>()) {
    const std::string id = in_quotes(table.cell(row, column));
    if (node == NodeIds::kNone)
      table.fail_at(row, column,
                    id + (draft.data.graph.num_nodes() > 0 ? " is not the id of a node"
                                                           : " is not the id of a graph"));
    if (row_of[node] >= 0)
      table.fail_at(
          row, column,
          fmt::format("the id {} is a duplicate of that on line {}", id, table.line(row_of[node])));
    row_of[node] = row++;
  }
  return nodes;
}

void join_labels(Columns& columns, std::optional<int> named, GraphDraft& draft) {
  const int id =
      named ? *named
            : columns.claim(
                  columns.table().is_row_index(0) && columns.table().columns() > 2 ? 1 : 0, "id");
  const Tensor nodes = nodes_of_rows(columns.table(), id, draft);
  Dataset own;
  read_labels(columns, {claim_label(columns)}, draft.options, own);
  const bool has_split =
      read_split(columns, {.columns = {.split = draft.has_split ? "none" : ""}}, own);

  Dataset& data = draft.data;
  const int64_t count = draft.nodes.value_or(0);
  const Tensor is_listed = degree(nodes, count) > 0, y = scatter(own.y, nodes, count);
  data.y = y.dim() == 1 ? where(is_listed, y, -1) : where(is_listed.unsqueeze(1), y, NAN);
  data.task = own.task;
  data.class_names = own.class_names;
  if (!has_split && !draft.has_split) return;
  for (const auto part : {&Dataset::train, &Dataset::val, &Dataset::test}) {
    const Tensor rows = has_split ? nodes.rows(own.*part) : data.*part;
    data.*part = mask_to_index((degree(rows, count) > 0) & is_labelled(data.y));
  }
  draft.has_split = true;
}

void join_labels_of_graphs(Columns& columns, const GraphColumn& column, GraphDraft& draft) {
  GraphDraft graphs{
      .options = draft.options, .nodes = std::ssize(column.ids.names()), .ids = column.ids};
  join_labels(columns, columns.claim(column.name, {}, "id"), graphs);
  Dataset& data = draft.data;
  data.y = {};
  data.graph_y = graphs.data.y;
  data.task = graphs.data.task;
  data.class_names = graphs.data.class_names;
  if (draft.has_split && !graphs.has_split)
    fail("it has the graphs' labels, so their split belongs in it too, and not in {}",
         draft.nodes_file);
  draft.has_split = graphs.has_split;
  for (const auto part : {&Dataset::train, &Dataset::val, &Dataset::test})
    data.*part = graphs.data.*part;
}

}  // namespace

void read_label_table(const std::string& file, std::string text, GraphDraft& draft) {
  const auto is_a_header = [&draft, names = header_names_in_list(text)](const Row& row) {
    return has_a_name(row, names, {draft.graphs ? draft.graphs->name : "none"}) ||
           (row.size() > 1 && std::ranges::any_of(row, names_an_id));
  };
  Columns columns = draft.open(file, std::move(text),
                               {.has_known_names = is_a_header, .usually_has_header = false});
  const Table& table = columns.table();
  if (draft.graphs && table.find(draft.graphs->name) && !table.find_usual(kIdNames))
    return join_labels_of_graphs(columns, *draft.graphs, draft);
  if (table.columns() > 1) return join_labels(columns, columns.claim("", kIdNames, "id"), draft);
  if (table.rows() != draft.nodes) {
    fail("it has {} rows of {} cells, but must have one label for each of {} nodes", table.rows(),
         table.columns(), draft.nodes.value_or(0));
  }
  read_labels(columns, {0}, draft.options, draft.data);
}

}  // namespace edgefuse::detail
