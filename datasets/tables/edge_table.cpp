#include <algorithm>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/formats/numbers.h>
#include <edgefuse/datasets/tables/endpoints.h>
#include <edgefuse/datasets/tables/features.h>

namespace edgefuse::detail {
namespace {

const std::vector<std::string_view> kSourceNames{
    "source",   "src",     "from",  "sourceid", "srcid",  "fromid", "fromnodeid", "sourcenode",
    "fromnode", "startid", "node1", "id1",      "citing", "origin", "sender",     "follower"};
const std::vector<std::string_view> kTargetNames{
    "target", "dst",   "to",        "destination", "dest",    "tgt",   "targetid",
    "dstid",  "toid",  "tonodeid",  "targetnode",  "tonode",  "endid", "node2",
    "id2",    "cited", "recipient", "receiver",    "followee"};

TableHints edge_hints(const GraphDraft& draft) {
  const TableOptions& columns = draft.options.columns;
  TableHints hints{.header = columns.edge_header, .usually_has_header = false};
  hints.has_known_names = [&columns](const Row& row) {
    return has_a_name(row, kSourceNames, {columns.source}) &&
           has_a_name(row, kTargetNames, {columns.target});
  };
  if (draft.nodes)
    hints.is_id = [&draft](std::string_view cell) {
      return node_named(cell, draft) != NodeIds::kNone;
    };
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

std::pair<int, int> claim_ends(Columns& columns, const TableOptions& options) {
  const Table& table = columns.table();
  std::optional<int> target = columns.claim(options.target, {}, "the target");
  std::optional<int> source = columns.claim(options.source, kSourceNames, "the source");
  if (!target) target = columns.claim("", kTargetNames, "the target");
  const int unnamed = (source ? 0 : 1) + (target ? 0 : 1);
  for (const int column : columns.free_columns()) {
    const bool numbers_rows =
        table.is_row_index(column) || column == table.find_usual({"id", "edgeid"});
    if (numbers_rows && std::ssize(columns.free_columns()) > unnamed) columns.claim(column);
  }
  for (std::optional<int>* end : {&source, &target}) {
    if (*end) continue;
    const std::vector<int> free = columns.free_columns();
    if (free.empty())
      fail("line {}: an edge needs two columns, a source and a target",
           table.rows() > 0 ? table.line(0) : 1);
    *end = columns.claim(free.front());
  }
  return {*source, *target};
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

std::optional<int> claim_weight(Columns& columns, const LoadOptions& options) {
  if (options.encoding && options.columns.weight.empty()) {
    const std::string& name = options.encoding->weight;
    if (name.empty()) return std::nullopt;
    if (columns.table().find(name)) return columns.claim(name, {}, "the weight");
  }
  std::optional<int> column =
      columns.claim(options.columns.weight, {"weight", "weights", "edgeweight", "w"}, "the weight");
  const std::vector<int> free = columns.free_columns();
  if (!column && options.columns.weight.empty() && !columns.table().has_header() && !free.empty() &&
      (holds_dicts(columns.table(), free.front()) || columns.census(free.front()).is_numeric())) {
    column = columns.claim(free.front());
  }
  if (!column && options.encoding && options.columns.weight.empty())
    columns.table().require(options.encoding->weight, "the model's edge weights");
  return column && columns.table().is_among(*column, options.columns.ignore) ? std::nullopt
                                                                             : column;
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

// Gephi's column Type, for one, says "Directed" throughout.
bool is_constant(const Table& table, int column) {
  for (int64_t row = 1; row < table.rows(); ++row) {
    if (table.cell(row, column) != table.cell(0, column)) return false;
  }
  return true;
}

}  // namespace

void read_edge_table(const std::string& file, std::string text, GraphDraft& draft) {
  const LoadOptions& options = draft.options;
  Columns columns = draft.open(file, std::move(text), edge_hints(draft));
  const Table& table = columns.table();
  if (table.rows() == 0 && !draft.nodes) fail("it has no rows of edges");
  if (table.rows() == 0) columns.note("it has no edges");
  if (table.columns() == 0) {
    draft.data.graph = Graph(empty({2, 0}, {.dtype = DType::Int32}), *draft.nodes);
    return;
  }
  if (options.columns.source.empty()) refuse_matrices(table);
  const auto [source, target] = claim_ends(columns, options.columns);
  draft.data.graph = read_endpoints(table, source, target, draft);

  const std::optional<int> weight = claim_weight(columns, options);
  if (weight) draft.data.edge_weight = read_weights(columns, *weight);
  if (draft.data.edge_weight.defined()) draft.encoding.weight = table.name(*weight);

  const std::vector<std::string>& chosen = options.columns.edge_features;
  if (options.encoding) {
    draft.encoding.edges = options.encoding->edges;
    for (ColumnEncoding& encoding : draft.encoding.edges) {
      if (weight && encoding.name == options.encoding->weight) encoding.name = table.name(*weight);
    }
  } else {
    std::vector<int> which = feature_columns(columns, chosen, options);
    if (chosen.empty()) {
      // Attention has no use for weights but as a feature, which must be scaled like the others.
      if (weight && !holds_dicts(table, *weight))
        which.insert(std::ranges::lower_bound(which, *weight), *weight);
      std::erase_if(which, [&](int column) { return is_constant(table, column); });
    }
    draft.encoding.edges = fit_encodings(columns, which, !chosen.empty(), options);
    for (ColumnEncoding& encoding : draft.encoding.edges) {
      if (encoding.name == draft.encoding.weight) encoding.fill = 1;
    }
  }
  draft.data.edge_attr = encode(columns, draft.encoding.edges);
}

}  // namespace edgefuse::detail
