#include <nlohmann/json.hpp>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/detail/options_json.h>

namespace edgefuse {

// The names of these fields are part of the file formats.
NLOHMANN_JSON_SERIALIZE_ENUM(DateOrder, {{DateOrder::DayFirst, "dmy"},
                                         {DateOrder::MonthFirst, "mdy"},
                                         {DateOrder::YearFirst, "ymd"}})
NLOHMANN_JSON_SERIALIZE_ENUM(UnknownEnds, {{UnknownEnds::Refuse, "refuse"},
                                           {UnknownEnds::Drop, "drop"},
                                           {UnknownEnds::Add, "add"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnRole, name, role)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableOptions, id, source, target, weight, split, label, features,
                                   edge_features, ignore, categorical)

namespace {

using Json = nlohmann::json;

template <class T>
void read_if_there(const Json& object, const char* key, std::optional<T>& value) {
  if (object.contains(key)) value = object.at(key).get<T>();
}

template <class T>
void read_if_there(const Json& object, const char* key, T& value) {
  if (object.contains(key)) object.at(key).get_to(value);
}

Json json_of_columns(const std::vector<ColumnEncoding>& columns) {
  Json list = Json::array();
  for (const ColumnEncoding& column : columns) {
    Json& json = list.emplace_back(Json::object());
    json["name"] = column.name;
    json["categories"] = column.categories;
    json["shift"] = column.shift;
    json["scale"] = column.scale;
    json["fill"] = column.fill;
    if (column.element >= 0) json["element"] = column.element;
    if (column.is_date) json["is_date"] = true;
    if (column.date_order) json["date_order"] = *column.date_order;
  }
  return list;
}

std::vector<ColumnEncoding> columns_from(const Json& list) {
  std::vector<ColumnEncoding> columns;
  for (const Json& json : list) {
    ColumnEncoding& column = columns.emplace_back();
    json.at("name").get_to(column.name);
    json.at("categories").get_to(column.categories);
    json.at("shift").get_to(column.shift);
    json.at("scale").get_to(column.scale);
    json.at("fill").get_to(column.fill);
    read_if_there(json, "element", column.element);
    read_if_there(json, "is_date", column.is_date);
    read_if_there(json, "date_order", column.date_order);
  }
  return columns;
}

Json json_of_tables(const std::vector<TableEncoding>& tables) {
  Json list = Json::array();
  for (const auto& [name, columns, roles, weight, is_labelled] : tables)
    list.push_back({{"name", name},
                    {"columns", json_of_columns(columns)},
                    {"roles", roles},
                    {"weight", weight},
                    {"is_labelled", is_labelled}});
  return list;
}

std::vector<TableEncoding> tables_from(const Json& list) {
  std::vector<TableEncoding> tables;
  for (const Json& json : list) {
    tables.push_back({json.at("name").get<std::string>(), columns_from(json.at("columns")),
                      json.at("roles").get<std::vector<ColumnRole>>(),
                      json.at("weight").get<std::string>(), json.at("is_labelled").get<bool>()});
  }
  return tables;
}

Json json_of_encoding(const Encoding& encoding) {
  return {{"nodes", json_of_columns(encoding.nodes)},
          {"edges", json_of_columns(encoding.edges)},
          {"weight", encoding.weight},
          {"classes", encoding.classes},
          {"node_roles", encoding.node_roles},
          {"edge_roles", encoding.edge_roles},
          {"sides", encoding.sides},
          {"node_types", json_of_tables(encoding.node_types)},
          {"edge_types", json_of_tables(encoding.edge_types)}};
}

Encoding encoding_from(const Json& json) {
  Encoding encoding{columns_from(json.at("nodes")), columns_from(json.at("edges"))};
  json.at("weight").get_to(encoding.weight);
  json.at("classes").get_to(encoding.classes);
  read_if_there(json, "node_roles", encoding.node_roles);
  read_if_there(json, "edge_roles", encoding.edge_roles);
  read_if_there(json, "sides", encoding.sides);
  encoding.node_types = tables_from(json.value("node_types", Json::array()));
  encoding.edge_types = tables_from(json.value("edge_types", Json::array()));
  if (!encoding.sides.empty() && encoding.sides.size() != 2)
    fail("its preprocessing is malformed: a graph has two sides, not {}", encoding.sides.size());
  return encoding;
}

}  // namespace

namespace detail {

Task task_named(const std::string& name) {
  for (const Task task : {Task::Classification, Task::MultiLabel, Task::Regression, Task::Link}) {
    if (to_string(task) == name) return task;
  }
  fail("its task is {}, which this version of edgefuse does not know", in_quotes(name));
}

std::string to_json_text(const LoadOptions& options) {
  Json json{{"normalize_features", options.normalize_features == true},
            {"undirected", options.undirected},
            {"scale_features", options.scale_features},
            {"split", options.split},
            {"split_seed", options.split_seed},
            {"version", options.version},
            {"columns", options.columns}};
  if (options.task) json["task"] = to_string(*options.task);
  if (options.has_degree_features) json["has_degree_features"] = true;
  if (options.has_two_sides) json["has_two_sides"] = true;
  if (options.add_degrees) json["add_degrees"] = true;
  if (!options.reverse_relations) json["reverse_relations"] = false;
  if (!options.fanout.empty()) json["fanout"] = options.fanout;
  if (!options.columns.time.empty()) json["time"] = options.columns.time;
  if (!options.columns.graph.empty()) json["graph"] = options.columns.graph;
  if (options.known_ids) json["known_ids"] = *options.known_ids;
  if (options.encoding) json["encoding"] = json_of_encoding(*options.encoding);
  if (options.columns.node_header) json["node_header"] = *options.columns.node_header;
  if (options.columns.edge_header) json["edge_header"] = *options.columns.edge_header;
  if (options.columns.decimal != 0) json["decimal"] = std::string(1, options.columns.decimal);
  if (!options.columns.unlabelled.empty()) json["unlabelled"] = options.columns.unlabelled;
  if (options.columns.bipartite) json["bipartite"] = *options.columns.bipartite;
  if (options.columns.date_order) json["date_order"] = *options.columns.date_order;
  if (options.columns.unknown_ends != UnknownEnds::Refuse)
    json["unknown_ends"] = options.columns.unknown_ends;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

LoadOptions load_options_from(const std::string& json) try {
  const Json object = Json::parse(json);
  LoadOptions options{.normalize_features = object.at("normalize_features").get<bool>(),
                      .undirected = object.at("undirected").get<bool>(),
                      .columns = object.at("columns").get<TableOptions>(),
                      .scale_features = object.at("scale_features").get<bool>(),
                      .split = object.at("split").get<std::array<double, 3>>(),
                      .split_seed = object.at("split_seed").get<uint64_t>()};
  if (object.contains("task")) options.task = task_named(object.at("task").get<std::string>());
  options.version = object.value("version", 1);
  if (object.contains("encoding")) options.encoding = encoding_from(object.at("encoding"));
  options.has_degree_features = object.value("has_degree_features", false);
  if (object.contains("known_ids"))
    options.known_ids = std::make_shared<std::vector<std::string>>(
        object.at("known_ids").get<std::vector<std::string>>());
  read_if_there(object, "has_two_sides", options.has_two_sides);
  read_if_there(object, "add_degrees", options.add_degrees);
  read_if_there(object, "reverse_relations", options.reverse_relations);
  read_if_there(object, "fanout", options.fanout);
  read_if_there(object, "time", options.columns.time);
  read_if_there(object, "graph", options.columns.graph);
  read_if_there(object, "node_header", options.columns.node_header);
  read_if_there(object, "edge_header", options.columns.edge_header);
  options.columns.decimal = object.value("decimal", std::string())[0];
  options.columns.unlabelled = object.value("unlabelled", std::string());
  read_if_there(object, "bipartite", options.columns.bipartite);
  read_if_there(object, "date_order", options.columns.date_order);
  read_if_there(object, "unknown_ends", options.columns.unknown_ends);
  return options;
} catch (const Json::exception& error) {
  fail("its preprocessing is malformed: {}", printable(error.what()));
}

}  // namespace detail
}  // namespace edgefuse
