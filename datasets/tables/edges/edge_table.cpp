#include <algorithm>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/tables/column_names.h>
#include <edgefuse/datasets/tables/edges/direction.h>
#include <edgefuse/datasets/tables/edges/end_columns.h>
#include <edgefuse/datasets/tables/edges/sides.h>
#include <edgefuse/datasets/tables/edges/unknown_ends.h>
#include <edgefuse/datasets/tables/features.h>
#include <edgefuse/datasets/tables/graph_column.h>
#include <edgefuse/datasets/tables/nodes/split_column.h>
#include <edgefuse/datasets/tables/time_column.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

// "from_user" and "to_user", "userId" and "movieId", or "user" and "item".
bool names_two_ends(const Row& row) {
  const auto has_end = [&](int end) {
    return std::ranges::any_of(row,
                               [end](const std::string& cell) { return end_named(cell) == end; });
  };
  const auto has_no_digit = [&](int end) {
    return row[end].find_first_of("0123456789") == std::string::npos;
  };
  return (has_end(0) && has_end(1)) || std::ranges::count_if(row, names_an_id) > 1 ||
         (row.size() > 1 && has_no_digit(0) && has_no_digit(1) &&
          kinds_named(row[0], row[1]) == NodeKinds::Two);
}

TableHints edge_hints(const GraphDraft& draft) {
  const TableOptions& columns = draft.options.columns;
  TableHints hints{.header = columns.edge_header,
                   .has_likely_names = names_two_ends,
                   .usually_has_header = false};
  hints.has_known_names = [&columns](const Row& row) {
    return has_a_name(row, usual_end_names(0), {columns.source}) &&
           has_a_name(row, usual_end_names(1), {columns.target});
  };
  if (draft.nodes)
    hints.is_id = [&draft](std::string_view cell) { return names_a_node(cell, draft); };
  return hints;
}

void refuse_matrices(const Table& table) {
  const int width = table.columns();
  bool is_labelled = table.has_header() && table.rows() == width - 1 && width > 3;
  for (int row = 0; is_labelled && row < table.rows(); ++row)
    is_labelled = table.cell(row, 0) == table.name(row + 1);
  // Three weighted edges are square too.
  bool is_square = !table.has_header() && table.rows() == width && width > 2;
  for (int cell = 0; is_square && width == 3 && cell < 9; ++cell)
    is_square = (whole_number(table.cell(cell / 3, cell % 3)).value_or(2) | 1) == 1;
  const bool lies_on_its_side = !table.has_header() && table.rows() == 2 && width > 3;
  if (!is_labelled && !is_square && !lies_on_its_side) return;
  fail(
      "it looks like {}, but a table has a row for each edge: save it as .npy, or name its columns "
      "with --source and --target",
      lies_on_its_side ? "an array of [2, edges]" : "an adjacency matrix");
}

bool holds_dicts(const Table& table, int column) {
  return table.rows() > 0 && table.cell(0, column).starts_with('{');
}

// As networkx.write_edgelist writes them: {'weight': 4}. None has one if the result is empty.
std::vector<double> weights_in_dicts(const Table& table, int column) {
  constexpr std::string_view kKey = "'weight': ";
  std::vector<double> weights;
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string_view dict = table.cell(row, column);
    if (dict.find(kKey) == std::string_view::npos) continue;
    const std::string_view value = split(dict.substr(dict.find(kKey) + kKey.size()), ",}").front();
    weights.resize(table.rows(), 1);
    weights[row] = read_number(value).with_point;
    if (!std::isfinite(weights[row]))
      table.fail_at(row, column, fmt::format("the weight {} is not a number", in_quotes(value)));
  }
  return weights;
}

// SNAP's temporal lists have Unix times where others have weights.
void refuse_times_as_weights(const Columns& columns, int column, const LoadOptions& options) {
  constexpr int64_t kLeastTime = 1900'01'01;
  const Table& table = columns.table();
  if (table.rows() == 0 || table.is_among(column, options.columns.ignore)) return;
  for (int64_t row = 0; row < table.rows(); ++row) {
    if (whole_number(table.cell(row, column)).value_or(0) < kLeastTime) return;
  }
  fail("column {0} could hold weights or times: give --weight {0}, or --weight none", column + 1);
}

std::optional<int> claim_weight(Columns& columns, const LoadOptions& options) {
  if (options.encoding && options.columns.weight.empty()) {
    const std::string& name = options.encoding->weight;
    if (name.empty()) return std::nullopt;
    if (columns.table().find(name)) return columns.claim(name, {}, "weight");
  }
  std::optional<int> column = columns.claim(options.columns.weight, kWeightNames, "weight");
  const std::vector<int> free = columns.free_columns();
  if (!column && options.columns.weight.empty() && !columns.table().has_header() && !free.empty() &&
      (holds_dicts(columns.table(), free.front()) || columns.census(free.front()).is_numeric())) {
    if (options.version > 1 && !options.encoding)
      refuse_times_as_weights(columns, free.front(), options);
    column = columns.claim(free.front(), "weight");
  }
  if (!column && options.encoding && options.columns.weight.empty())
    columns.table().require(options.encoding->weight, "the model's edge weights");
  if (!column || !columns.table().is_among(*column, options.columns.ignore)) return column;
  columns.release(*column);
  return std::nullopt;
}

Tensor read_weights(const Columns& columns, int column) {
  std::vector<double> weights = holds_dicts(columns.table(), column)
                                    ? weights_in_dicts(columns.table(), column)
                                    : columns.numbers(column);
  if (std::ssize(weights) != columns.table().rows()) return {};
  const auto is_missing = [](double weight) { return std::isnan(weight); };
  if (const auto count = std::ranges::count_if(weights, is_missing); count > 0)
    columns.note(fmt::format("taking {} empty weights for 1", count));
  std::ranges::replace_if(weights, is_missing, 1);
  return tensor(weights).to(DType::Float32);
}

bool is_constant(const Table& table, int column) {
  for (int64_t row = 1; row < table.rows(); ++row) {
    if (table.cell(row, column) != table.cell(0, column)) return false;
  }
  return true;
}

std::vector<ColumnEncoding> fit_edge_encodings(Columns& columns, std::optional<int> weight,
                                               const LoadOptions& options) {
  const Table& table = columns.table();
  const std::vector<std::string>& chosen = options.columns.edge_features;
  std::vector<int> which = feature_columns(columns, chosen, options);
  if (chosen.empty()) {
    // Attention has no use for weights but as a feature, which must be scaled like the others.
    if (weight && !holds_dicts(table, *weight))
      which.insert(std::ranges::lower_bound(which, *weight), *weight);
    for (const int column : which) {
      if (column != weight && is_constant(table, column))
        columns.leave_out(column, "as it never varies");
    }
    std::erase_if(which, [&](int column) { return is_constant(table, column); });
  }
  return fit_encodings(columns, which, !chosen.empty(), options);
}

}  // namespace

Columns open_edges(const std::string& file, std::string text, GraphDraft& draft) {
  Columns columns = draft.open(file, std::move(text), edge_hints(draft));
  const Table& table = columns.table();
  if (table.rows() == 0 && !draft.nodes) fail("it has no rows of edges");
  if (table.rows() == 0) columns.note("it has no edges");
  if (table.columns() == 0)
    draft.data.graph = Graph(empty({2, 0}, {.dtype = DType::Int32}), *draft.nodes);
  if (draft.options.columns.source.empty()) refuse_matrices(table);
  return columns;
}

void read_edge_table(const std::string& file, std::string text, GraphDraft& draft) {
  Columns columns = open_edges(file, std::move(text), draft);
  const Table& table = columns.table();
  if (table.columns() == 0) return;
  const std::optional<int> time = claim_time(columns, draft.options, &Encoding::edge_roles,
                                             /*guesses=*/draft.data.node_time.defined());
  const std::optional<int> graph =
      draft.graphs ? claim_graph_of_edges(columns, *draft.graphs) : std::nullopt;
  const std::array<int, 2> ends = claim_ends(columns, draft);
  Endpoints nodes = graph && draft.graphs && draft.graphs->has_local_ids
                        ? find_within_graphs(table, *graph, ends, draft)
                    : draft.nodes ? find_endpoints(table, ends, draft)
                                  : gather_endpoints(columns, ends, draft);
  settle_unknown_ends(columns, ends, nodes, draft);
  draft.data.edge_time = read_times(columns, time, draft);
  draft.data.edge_split = read_split_of_links(columns, draft.options);
  separate_sides(table, ends, nodes, draft);
  draft.data.graph = graph_of_valid_edges(nodes[0], nodes[1], *draft.nodes);
  if (draft.options.version > 1) draft.undirected = undirected_rows(columns);
  fit_to_early_rows(columns, draft.data.edge_time, {}, draft.options);
  read_edge_values(columns, draft);
}

void read_edge_values(Columns& columns, GraphDraft& draft) {
  const LoadOptions& options = draft.options;
  const Table& table = columns.table();
  const std::optional<int> weight = claim_weight(columns, options);
  if (weight) draft.data.edge_weight = read_weights(columns, *weight);
  if (draft.data.edge_weight.defined()) draft.encoding.weight = table.name(*weight);

  draft.encoding.edges =
      options.encoding ? options.encoding->edges : fit_edge_encodings(columns, weight, options);
  for (ColumnEncoding& encoding : draft.encoding.edges) {
    if (options.encoding && weight && encoding.name == options.encoding->weight)
      encoding.name = table.name(*weight);
    if (!options.encoding && encoding.name == draft.encoding.weight) encoding.fill = 1;
  }
  draft.data.edge_attr = encode(columns, draft.encoding.edges, options);
  draft.encoding.edge_roles = settle_roles(columns, draft.encoding.edges, options);
}

void read_pair_table(const std::string& file, std::string text, GraphDraft& draft) {
  Columns columns = open_edges(file, std::move(text), draft);
  const Table& table = columns.table();
  if (table.columns() == 0) return;
  const std::array<int, 2> ends = claim_ends(columns, draft);
  const Endpoints nodes = find_endpoints(table, ends, draft);
  refuse_unknown_ends(table, ends, nodes, draft);
  draft.data.graph = graph_of_valid_edges(nodes[0], nodes[1], *draft.nodes);
}

}  // namespace edgefuse::detail
