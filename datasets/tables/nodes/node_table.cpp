#include <algorithm>
#include <set>
#include <utility>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/categories.h>
#include <edgefuse/datasets/tables/column_names.h>
#include <edgefuse/datasets/tables/encoded_alike.h>
#include <edgefuse/datasets/tables/features.h>
#include <edgefuse/datasets/tables/graph_column.h>
#include <edgefuse/datasets/tables/graph_tables.h>
#include <edgefuse/datasets/tables/nodes/label_copies.h>
#include <edgefuse/datasets/tables/nodes/labels.h>
#include <edgefuse/datasets/tables/nodes/split_column.h>
#include <edgefuse/datasets/tables/time_column.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

TableHints node_hints(const LoadOptions& options) {
  const TableOptions& columns = options.columns;
  std::vector<std::string> named = columns.label;
  named.insert(named.end(), {columns.id, columns.split});
  named.insert(named.end(), columns.features.begin(), columns.features.end());
  if (options.encoding && !options.encoding->nodes.empty())
    named.push_back(options.encoding->nodes.front().name);
  return {.header = columns.node_header,
          .has_known_names =
              [named](const Row& row) {
                return has_a_name(row, kIdNames, named) || has_a_name(row, {"label", "split"}, {});
              },
          .has_likely_names = [](const Row& row) { return std::ranges::any_of(row, names_an_id); }};
}

// A matrix that numpy.savetxt wrote has features there.
bool could_be_ids(const Table& table, int column) {
  std::set<std::string_view> seen;
  constexpr int64_t kSampledRows = 100;
  int64_t strays = 0;
  const int64_t rows = std::min(table.rows(), kSampledRows);
  for (int64_t row = 0; row < rows; ++row) {
    const std::string_view cell = table.cell(row, column);
    if (!read_number(cell).is_number()) return true;
    if (!seen.insert(cell).second || !whole_number(cell)) ++strays;
  }
  return 2 * strays <= rows;
}

std::optional<int> claim_ids(Columns& columns, const LoadOptions& options) {
  const Table& table = columns.table();
  const std::string& name = options.columns.id;
  if (name.empty() && options.encoding) {
    if (const auto column = columns.as_in(options.encoding->node_roles, "id"))
      return columns.claim(*column, "id");
  }
  if (const auto column = columns.claim(name, kIdNames, "id"); column || name == "none")
    return column;
  const std::vector<int> free = columns.free_columns();
  // A column named as ids are goes before a first column that has fractions or repeats.
  const auto never_repeats = [&](int column) {
    return std::ssize(Spellings(table, column).texts.names()) == table.rows();
  };
  if (options.version > 1 && !free.empty() &&
      !(could_be_ids(table, free.front()) && never_repeats(free.front()))) {
    for (const int column : free) {
      if (names_an_id(table.name(column)) && never_repeats(column))
        return columns.claim(column, "id");
    }
  }
  if (!free.empty() && (table.has_header() || could_be_ids(table, free.front())))
    return columns.claim(free.front(), "id");
  columns.note("it has no column of ids, so nodes go by their rows' numbers, from 0");
  return std::nullopt;
}

NodeIds read_ids(const Table& table, int column) {
  NodeIds ids;
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string_view id = table.cell(row, column);
    if (id.empty()) table.fail_at(row, column, "the id is empty");
    const int32_t first = ids.insert(id, NodeIds::hash(id));
    if (first == row) continue;
    const bool is_guessed = table.find_usual(kIdNames) != column;
    table.fail_at(
        row, column,
        fmt::format(
            "the id {} is a duplicate of that on line {}{}", in_quotes(id), table.line(first),
            is_guessed
                ? ". If this is not the column of ids, name that with --id, or give --id none"
                : ""));
  }
  return ids;
}

std::vector<int> claim_labels(Columns& columns, const LoadOptions& options) {
  std::vector<int> which;
  for (const std::string& name : options.columns.label) {
    if (options.encoding &&
        !(columns.table().find(name) && columns.is_free(*columns.table().find(name))))
      return {};
    if (const auto column = columns.claim(name, {}, "label")) which.push_back(*column);
  }
  return which;
}

bool is_a_copy(const Table& table, int column, std::optional<int> original) {
  for (int64_t row = 0; original && row < table.rows(); ++row) {
    if (table.cell(row, column) != table.cell(row, *original)) return false;
  }
  return original && table.rows() > 2;
}

// The first of the usual names, unless the user gave that column another use.
std::optional<int> guess_label(Columns& columns, std::optional<int> id,
                               const LoadOptions& options) {
  const Table& table = columns.table();
  for (const std::string_view name : kLabelNames) {
    const std::optional<int> column = table.find_usual({name});
    // Beside an x, a y is a coordinate.
    if (!column || (name == "y" && table.find_usual({"x"}))) continue;
    if (!columns.is_free(*column) || table.is_among(*column, options.columns.features) ||
        table.is_among(*column, options.columns.ignore))
      return std::nullopt;
    const bool may_be_names =
        options.version > 1 && options.task.value_or(Task::Classification) == Task::Classification;
    if (!may_be_names || !(holds_display_names(columns, *column) || is_a_copy(table, *column, id)))
      return columns.claim(*column, "label");
    columns.leave_out(*column, "as values that hardly repeat, and so are no classes");
  }
  return std::nullopt;
}

void note_label_copies(const Columns& columns, const GraphDraft& draft) {
  if (draft.options.encoding || !draft.data.x.defined() || !draft.data.y.defined()) return;
  std::vector<std::string> names = columns_that_decide_labels(draft.data, draft.encoding.nodes);
  for (std::string& name : names) name = in_quotes(name);
  columns.note_all(names.size() > 1 ? "each of the columns" : "the column", names,
                   " decides the label by itself; if it will not be known when you predict, leave "
                   "it out with --ignore");
}

}  // namespace

void read_node_table(const std::string& file, std::string text, GraphDraft& draft) {
  const LoadOptions& options = draft.options;
  Columns columns = draft.open(file, std::move(text), node_hints(options));
  const Table& table = columns.table();
  if (table.rows() == 0) fail("it has no rows of nodes");
  draft.nodes = table.rows();

  // What the user named goes first, so that no guess takes its column.
  std::vector<int> labels = claim_labels(columns, options);
  draft.data.node_time =
      read_times(columns, claim_time(columns, options, &Encoding::node_roles), draft);
  read_graph_column(columns, draft);
  const std::optional<int> id = claim_ids(columns, options);
  if (id && draft.graphs) draft.ids = ids_within_graphs(table, *id, *draft.graphs);
  if (id && !draft.ids) draft.ids = read_ids(table, *id);
  if (const std::string last = draft.ids ? plain_name(draft.ids->names().back()) : "";
      last == "total" || last == "grandtotal" || last == "sum") {
    columns.note(fmt::format("taking line {}, {}, for a node like any other",
                             table.line(table.rows() - 1), in_quotes(draft.ids->names().back())));
  }
  if (options.columns.label.empty()) {
    if (const std::optional<int> column = guess_label(columns, id, options)) labels = {*column};
  }
  if (!labels.empty()) read_labels(columns, labels, options, draft.data);

  TableOptions& kept = draft.data.preprocessing.columns;
  if (!labels.empty()) kept.label.clear();
  for (const int column : labels) kept.label.push_back(table.name(column));
  draft.has_split = read_split(columns, options, draft.data);

  fit_to_early_rows(columns, draft.data.node_time, draft.data.y, options);
  const std::vector<std::string>& chosen = options.columns.features;
  draft.encoding.nodes = decides_node_columns(options)
                             ? options.encoding->nodes
                             : fit_encodings(columns, feature_columns(columns, chosen, options),
                                             !chosen.empty(), options);
  draft.data.x = encode(columns, draft.encoding.nodes, options);
  draft.encoding.node_roles = settle_roles(columns, draft.encoding.nodes, options);
  note_label_copies(columns, draft);
}

}  // namespace edgefuse::detail
