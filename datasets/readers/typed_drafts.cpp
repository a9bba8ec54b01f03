#include <algorithm>
#include <numeric>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/readers/readers.h>
#include <edgefuse/datasets/readers/typed_drafts.h>
#include <edgefuse/datasets/tables/categories.h>
#include <edgefuse/datasets/tables/column_choices.h>
#include <edgefuse/datasets/tables/column_names.h>
#include <edgefuse/datasets/tables/edges/end_columns.h>
#include <edgefuse/datasets/tables/edges/unknown_ends.h>
#include <edgefuse/datasets/tables/nodes/labels.h>
#include <edgefuse/datasets/tables/nodes/split_column.h>
#include <edgefuse/datasets/tables/time_column.h>

namespace edgefuse::detail {
namespace {

std::vector<std::string> columns_named(const TableOptions& options) {
  std::vector<std::string> names;
  names.reserve(kChoicesOfOneColumn.size());
  for (const auto choice : kChoicesOfOneColumn) names.push_back(options.*choice);
  for (const auto choice : kChoicesOfColumns)
    names.insert(names.end(), (options.*choice).begin(), (options.*choice).end());
  std::erase_if(names, [](const std::string& name) { return name.empty() || name == "none"; });
  return names;
}

const TableEncoding* find_table(const std::vector<TableEncoding>& tables, const std::string& name) {
  const auto found = std::ranges::find(tables, name, &TableEncoding::name);
  if (found != tables.end()) return &*found;
  std::vector<std::string> names;
  names.reserve(tables.size());
  for (const TableEncoding& table : tables) names.push_back(table.name);
  fail("the model has no type {}{}{}", in_quotes(name),
       names.empty() ? ", and was trained on plain tables" : ", but only ", comma_separated(names));
}

void check_types(const TypedTables& tables, const LoadOptions& options) {
  if (tables.edges.empty()) fail("typed tables need a table of edges");
  std::set<std::string> ends;
  for (const auto& [type, file] : tables.edges) {
    for (const std::string& name : {type.source, type.relation, type.target}) {
      if (name.empty() || name.find(':') != std::string::npos)
        fail("{}: {} is no type of edge, such as user:buys:item", file.string(),
             in_quotes(to_string(type)));
    }
    ends.insert({type.source, type.target});
  }
  for (const auto& [type, file] : tables.nodes) {
    if (!ends.contains(type))
      fail("{}: no edges have an end of the type {}: theirs are {}", file.string(), in_quotes(type),
           comma_separated(std::vector(ends.begin(), ends.end())));
  }
  if (!options.encoding) return;
  for (const TableEncoding& table : options.encoding->edge_types) {
    if (std::ranges::none_of(
            tables.edges, [&](const auto& given) { return to_string(given.first) == table.name; }))
      fail("the model was trained with the edges {0}: give --edges {0}=FILE", table.name);
  }
  for (const TableEncoding& table : options.encoding->node_types) {
    if (!table.columns.empty() && !tables.nodes.contains(table.name))
      fail("the model was trained with features of {0}: give --nodes {0}=FILE", table.name);
  }
}

// Columns that are named for the two types, as user_id is, go before any guess.
std::array<int, 2> claim_typed_ends(const EdgeType& type, Columns& columns,
                                    const GraphDraft& draft) {
  const TableOptions& given = draft.options.columns;
  if (!given.source.empty() || !given.target.empty() || type.source == type.target)
    return claim_ends(columns, draft);
  const auto named_for = [&](const std::string& name) {
    const std::string plain = plain_name(name), id = plain + "id";
    return columns.table().find_usual({id, plain});
  };
  const std::optional<int> source = named_for(type.source), target = named_for(type.target);
  std::array<int, 2> ends =
      source && target ? std::array{*source, *target} : claim_ends(columns, draft);
  if (ends[1] == source || ends[0] == target) std::swap(ends[0], ends[1]);
  return {columns.claim(ends[0], "source"), columns.claim(ends[1], "target")};
}

// With no table of their own, a type's nodes are those that the edges name.
void gather_nodes(const Table& table, int column, GraphDraft& nodes) {
  if (!nodes.ids) nodes.ids.emplace();
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string_view id = table.cell(row, column);
    const uint64_t hash = NodeIds::hash(id);
    if (!id.empty() && nodes.ids->find(id, hash) == NodeIds::kNone &&
        nodes.ids->find_any_spelling(id) == NodeIds::kNone)
      nodes.ids->insert(id, hash);
  }
  nodes.nodes = std::ssize(nodes.ids->names());
}

// Where it is guessed, few of its values may repeat: the others name such things as devices.
std::optional<int> claim_row_ids(Columns& columns, const LoadOptions& options) {
  const Table& table = columns.table();
  if (!options.columns.id.empty()) return columns.claim(options.columns.id, {}, "id");
  const auto is_in_the_model = [&](int column) {
    return options.encoding &&
           std::ranges::any_of(options.encoding->edge_roles, [&](const ColumnRole& one) {
             return one.role == "id" && table.find(one.name) == column;
           });
  };
  for (int column = 0; column < table.columns(); ++column) {
    const bool could_be =
        (columns.is_free(column) || columns.role(column).starts_with("left out")) &&
        names_an_id(table.name(column)) && !table.is_among(column, options.columns.ignore);
    if (options.encoding ? is_in_the_model(column)
                         : could_be && 10 * std::ssize(Spellings(table, column).texts.names()) >
                                           9 * table.rows())
      return columns.claim(column, "id");
  }
  return std::nullopt;
}

NodeIds ids_of_rows(const Table& table, std::optional<int> column,
                    const std::vector<int64_t>& numbers) {
  NodeIds ids;
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string id =
        column ? std::string(table.cell(row, *column)) : std::to_string(numbers[row]);
    if (const int32_t first = ids.insert(id, NodeIds::hash(id)); first != row)
      table.fail_at(
          row, column.value_or(0),
          fmt::format("the id {} is a duplicate of that on line {}. If this column does not "
                      "name the rows, leave it out with --ignore",
                      in_quotes(id), table.line(first)));
  }
  return ids;
}

}  // namespace

TypedDrafts::TypedDrafts(const TypedTables& tables, const LoadOptions& options)
    : options_(options) {
  check_types(tables, options);
  for (const auto& entry : tables.nodes)
    concerning(entry.second, [&] { read_nodes(entry.first, entry.second); });
  for (const auto& [type, file] : tables.edges) {
    for (const std::string& end : {type.source, type.target})
      types.try_emplace(end,
                        LoadOptions{.columns = {.unknown_ends = options.columns.unknown_ends}});
  }
  for (const auto& entry : tables.edges)
    concerning(entry.second, [&] { read_edges(entry.first, entry.second); });
  check_labels_and_columns();
  check_times_compare(time_columns_);
}

LoadOptions TypedDrafts::options_for(const std::string& name, const std::string& text,
                                     bool is_of_edges, const TableEncoding* model) {
  LoadOptions own = options_;
  TableOptions& columns = own.columns;
  std::optional<Table> table;
  const auto as_its_column = [&](const std::string& given) -> std::string {
    if (given.empty() || given == "none") return given;
    const bool is_for_it = given.starts_with(name + '.');
    if (!is_for_it && !table)
      table.emplace(text,
                    TableHints{.header = is_of_edges ? columns.edge_header : columns.node_header});
    if (!is_for_it && !table->find(given)) return "";
    columns_met_.insert(given);
    return is_for_it ? given.substr(name.size() + 1) : given;
  };
  for (const auto choice : kChoicesOfOneColumn) columns.*choice = as_its_column(columns.*choice);
  for (const auto choice : kChoicesOfColumns) {
    std::vector<std::string>& names = columns.*choice;
    std::ranges::transform(names, names.begin(), as_its_column);
    std::erase(names, "");
  }
  if (!columns.graph.empty() && columns.graph != "none")
    fail("--graph is for one table of nodes and one of edges, with no types");
  columns.graph = "none";
  if (model != nullptr ? !model->is_labelled
                       : columns.label.empty() && !options_.columns.label.empty())
    columns.label = {"none"};
  if (model == nullptr) return own;

  Encoding& encoding = own.encoding.emplace(
      Encoding{.weight = model->weight, .classes = options_.encoding.value_or(Encoding()).classes});
  (is_of_edges ? encoding.edges : encoding.nodes) = model->columns;
  (is_of_edges ? encoding.edge_roles : encoding.node_roles) = model->roles;
  own.has_degree_features = true;  // So that no columns in the model means none here.
  columns.weight = options_.columns.weight == "none" ? "" : columns.weight;
  return own;
}

void TypedDrafts::read_nodes(const std::string& type, const std::filesystem::path& file) {
  const TableEncoding* model =
      options_.encoding ? find_table(options_.encoding->node_types, type) : nullptr;
  std::string text = read_table_text(file);
  TypeDraft& nodes = types.try_emplace(type, options_for(type, text, false, model)).first->second;
  nodes.draft.nodes_file = file;
  read_node_table(file, std::move(text), nodes.draft);
  nodes.is_labelled = model != nullptr ? model->is_labelled : nodes.draft.data.y.defined();
  time_columns_.merge(nodes.draft.time_columns);
}

Endpoints TypedDrafts::read_ends(const EdgeType& type, Columns& columns, const GraphDraft& draft,
                                 std::vector<int64_t>& rows) {
  const Table& table = columns.table();
  const std::array<int, 2> ends = claim_typed_ends(type, columns, draft);
  const std::array nodes{&types.at(type.source).draft, &types.at(type.target).draft};
  const auto find = [&](int end) {
    return find_endpoints(table, {ends[end], ends[end]}, *nodes[end]);
  };
  for (const int end : {0, 1}) {
    if (nodes[end]->nodes_file.empty()) gather_nodes(table, ends[end], *nodes[end]);
    Endpoints found = find(end);
    if (options_.columns.unknown_ends == UnknownEnds::Drop)
      rows = tensor(rows).rows(found[0] >= 0).to_vector<int64_t>();
    settle_unknown_ends(columns, {ends[end], ends[end]}, found, *nodes[end]);
  }
  return {find(0)[0], find(1)[0]};  // Settling may have dropped rows.
}

// If no nodes have the labels, edges do, and a random split would show them their future.
bool TypedDrafts::goes_by_time() const {
  const TableOptions& given = options_.columns;
  const auto has_labelled_nodes = [](const auto& entry) {
    return entry.second.is_labelled && !entry.second.draft.nodes_file.empty();
  };
  return !given.time.empty() || (!given.label.empty() && given.label.front() != "none" &&
                                 std::ranges::none_of(types, has_labelled_nodes));
}

void TypedDrafts::read_edges(const EdgeType& type, const std::filesystem::path& file) {
  const TableEncoding* model =
      options_.encoding ? find_table(options_.encoding->edge_types, to_string(type)) : nullptr;
  std::string text = read_table_text(file);
  const LoadOptions options = options_for(type.relation, text, true, model);
  GraphDraft draft{.options = options};
  Columns columns = open_edges(file, std::move(text), draft);
  std::vector<int> labels;
  for (const std::string& name : options.columns.label) {
    if (const auto column = columns.claim(name, {}, "label")) labels.push_back(*column);
  }
  const std::optional<int> time =
      claim_time(columns, options, &Encoding::edge_roles, goes_by_time());
  std::vector<int64_t> rows(columns.table().rows());
  std::iota(rows.begin(), rows.end(), 0);
  const Endpoints ends = read_ends(type, columns, draft, rows);
  const bool is_labelled = model != nullptr ? model->is_labelled : !labels.empty();
  if (!labels.empty()) read_labels(columns, labels, options, draft.data);
  if (is_labelled) {
    draft.has_split = read_split(columns, options, draft.data);
    draft.ids = ids_of_rows(columns.table(), claim_row_ids(columns, options), rows);
  }
  const Tensor split = is_labelled ? Tensor() : read_split_of_links(columns, options);
  draft.data.node_time = read_times(columns, time, draft);
  time_columns_.merge(draft.time_columns);
  fit_to_early_rows(columns, draft.data.node_time, draft.data.y, options);
  read_edge_values(columns, draft);
  relations[type] = {ends,        draft.data.edge_attr, draft.encoding,
                     is_labelled, draft.data.node_time, split};
  if (is_labelled) add_rows_as_nodes(type.relation, columns, draft);
}

void TypedDrafts::add_rows_as_nodes(const std::string& type, const Columns& columns,
                                    const GraphDraft& rows) {
  const auto [entry, is_new] = types.try_emplace(type, LoadOptions());
  if (!is_new)
    fail(
        "its rows have labels, and so become nodes, but {} is a type of node already: rename the "
        "relation",
        in_quotes(type));
  GraphDraft& nodes = entry->second.draft;
  nodes.nodes = columns.table().rows();
  nodes.ids = rows.ids;
  nodes.data = rows.data;
  nodes.data.x = rows.data.edge_attr;
  nodes.has_split = rows.has_split;
  entry->second.is_labelled = true;
}

void TypedDrafts::check_labels_and_columns() const {
  std::vector<std::string> labelled;
  for (const auto& [name, type] : types) {
    if (type.is_labelled) labelled.push_back(name);
  }
  if (labelled.size() > 1)
    fail("{} and {} both have labels: choose with --label {}.COLUMN", labelled[0], labelled[1],
         labelled[0]);
  for (const std::string& name : columns_named(options_.columns)) {
    if (!options_.encoding && !columns_met_.contains(name))
      fail("no table has the column {}", in_quotes(name));
  }
}

}  // namespace edgefuse::detail
