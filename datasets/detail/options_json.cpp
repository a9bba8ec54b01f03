#include <nlohmann/json.hpp>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/detail/options_json.h>

namespace edgefuse {

// The names of these fields are part of the file formats.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnEncoding, name, categories, shift, scale, fill)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Encoding, nodes, edges, weight, classes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableOptions, id, source, target, weight, split, label, features,
                                   edge_features, ignore, categorical)

namespace detail {
namespace {

using Json = nlohmann::json;

template <class T>
void read_if_there(const Json& object, const char* key, std::optional<T>& value) {
  if (object.contains(key)) value = object.at(key).get<T>();
}

}  // namespace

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
  if (options.encoding) json["encoding"] = *options.encoding;
  if (options.columns.node_header) json["node_header"] = *options.columns.node_header;
  if (options.columns.edge_header) json["edge_header"] = *options.columns.edge_header;
  if (options.columns.decimal != 0) json["decimal"] = std::string(1, options.columns.decimal);
  if (!options.columns.unlabelled.empty()) json["unlabelled"] = options.columns.unlabelled;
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
  read_if_there(object, "encoding", options.encoding);
  options.has_degree_features = object.value("has_degree_features", false);
  read_if_there(object, "node_header", options.columns.node_header);
  read_if_there(object, "edge_header", options.columns.edge_header);
  options.columns.decimal = object.value("decimal", std::string())[0];
  options.columns.unlabelled = object.value("unlabelled", std::string());
  return options;
} catch (const Json::exception& error) {
  fail("its preprocessing is malformed: {}", printable(error.what()));
}

}  // namespace detail
}  // namespace edgefuse
