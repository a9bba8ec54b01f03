#include "flags/data_flags.h"

#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/load.h>
#include <edgefuse/datasets/tables/column_choices.h>
#include <edgefuse/datasets/tables/encoded_alike.h>
#include <edgefuse/datasets/transforms.h>
#include <edgefuse/sampling/links.h>

#include "flags/override_with.h"

namespace edgefuse::cli {
namespace {

void warn_of_other_encoding(const LoadOptions& asked, const LoadOptions& trained) {
  const TableOptions &now = asked.columns, &then = trained.columns;
  for (const auto& [flag, differs] :
       {std::pair{"--scale-features", asked.scale_features != trained.scale_features},
        {"--features", now.features != then.features},
        {"--edge-features", now.edge_features != then.edge_features},
        {"--ignore", now.ignore != then.ignore},
        {"--categorical", now.categorical != then.categorical}}) {
    if (differs)
      detail::warn(
          fmt::format("{} has no effect: features are made as they were in training", flag));
  }
}

// Training on labels would pass over these without a word.
void refuse_unused_columns(const Dataset& data, const TableOptions& asked) {
  if (!data.labels().defined()) return;
  if (data.edge_split.defined())
    fail("a column splits the edges, which is for --task link: leave it out with --ignore");
  if (!asked.time.empty() && asked.time.front() != "none" && !data.is_timed())
    fail(
        "--time is for labels on nodes or edges, and must name a column of the table that has "
        "them");
}

/// The type in TYPE=FILE, or "" for a plain file, and the file. A file's own name may have a '='.
std::pair<std::string, std::string> type_and_file(const std::string& word) {
  const size_t sign = word.find('=');
  std::error_code ignored;
  if (sign == std::string::npos || word.find('/') < sign || std::filesystem::exists(word, ignored))
    return {"", word};
  return {word.substr(0, sign), word.substr(sign + 1)};
}

TypedTables typed_tables(const std::vector<std::string>& nodes,
                         const std::vector<std::string>& edges) {
  TypedTables tables;
  for (const std::string& word : nodes) {
    const auto [type, file] = type_and_file(word);
    if (type.empty()) fail("with several tables, give each its type: --nodes TYPE={}", file);
    if (!tables.nodes.emplace(type, file).second)
      fail("--nodes has the type {} twice", detail::in_quotes(type));
  }
  for (const std::string& word : edges) {
    const auto [type, file] = type_and_file(word);
    const std::optional<EdgeType> named = detail::edge_type_named(type);
    if (!named)
      fail("with typed tables, give each its type: --edges SOURCE:RELATION:TARGET={}", file);
    if (!tables.edges.emplace(*named, file).second)
      fail("--edges has the type {} twice", detail::in_quotes(type));
  }
  return tables;
}

}  // namespace

std::vector<std::string> DataFlags::table_files() const {
  std::vector<std::string> files;
  for (const auto* words : {&nodes, &edges}) {
    for (const std::string& word : *words) files.push_back(type_and_file(word).second);
  }
  return files;
}

Dataset DataFlags::read_tables(const LoadOptions& asked) const {
  const auto is_plain = [](const std::vector<std::string>& words) {
    return words.empty() || (words.size() == 1 && type_and_file(words.front()).first.empty());
  };
  if (!is_plain(nodes) || !is_plain(edges))
    return load_typed_graph(typed_tables(nodes, edges), asked);
  return load_graph(nodes.empty() ? "" : nodes.front(), edges.front(), asked);
}

LoadOptions DataFlags::over(LoadOptions usual) const {
  usual.data_dir = options.data_dir;
  usual.map_features = options.map_features;
  override_with(usual.normalize_features, options.normalize_features);
  override_with(usual.undirected, options.undirected);
  override_with(usual.add_degrees, options.add_degrees);
  override_with(usual.reverse_relations, reverse_relations);
  override_with(usual.task, options.task);
  override_with(usual.scale_features, scale_features);
  if (split_seed) usual.split_seed = *split_seed;
  if (!split.empty()) usual.split = {split[0], split[1], split[2]};
  for (const auto name : detail::kChoicesOfOneColumn)
    override_with(usual.columns.*name, options.columns.*name);
  for (const auto names : detail::kChoicesOfColumns)
    override_with(usual.columns.*names, options.columns.*names);
  override_with(usual.columns.node_header, options.columns.node_header);
  override_with(usual.columns.edge_header, options.columns.edge_header);
  override_with(usual.columns.decimal, options.columns.decimal);
  override_with(usual.columns.unlabelled, options.columns.unlabelled);
  override_with(usual.columns.bipartite, options.columns.bipartite);
  override_with(usual.columns.date_order, options.columns.date_order);
  override_with(usual.columns.unknown_ends, options.columns.unknown_ends);
  return usual;
}

Dataset DataFlags::read(const LoadOptions& usual) const {
  LoadOptions asked = over(usual);
  if (asked.task == Task::Link) {
    asked.task.reset();
    // The nodes' labels are not used, so nothing need be asked about them.
    if (asked.columns.unlabelled.empty()) asked.columns.unlabelled = "none";
  }
  Dataset data =
      edges.empty() ? load_dataset(dataset.empty() ? "cora" : dataset, asked) : read_tables(asked);
  if (detail::decides_node_columns(usual)) {
    warn_of_other_encoding(asked, usual);
  } else if (const LoadOptions& done = data.preprocessing;
             scale_features && *scale_features != (done.encoding && done.scale_features)) {
    detail::warn(fmt::format("--scale-features has no effect on {}: it is for tables", data.name));
  }
  return data;
}

void DataFlags::warn_of_other_split(const Dataset& data) const {
  const LoadOptions& done = data.preprocessing;
  const LoadOptions asked = over(done);
  if (asked.split != done.split || asked.split_seed != done.split_seed) {
    detail::warn(fmt::format(
        "--split-shares and --split-seed have no effect: {} is not split at random here",
        data.name));
  }
}

Dataset DataFlags::load(const LoadOptions& usual) const {
  Dataset data = read(usual);
  warn_of_other_split(data);
  return data;
}

Dataset DataFlags::load_to_train(const LoadOptions& usual, bool needs_split) const {
  Dataset data = read(usual);
  const LoadOptions asked = over(usual);
  if (asked.task == Task::Link) {
    if (data.node_time.defined() && !data.edge_time.defined())
      fail("links are split by the edges' times, and --time names only the nodes'");
    if (data.edge_split.defined() && !split.empty())
      detail::warn("--split-shares have no effect: a column splits the edges");
    return link_task(data, split.empty() && usual.task != Task::Link ? kLinkShares : asked.split,
                     asked.split_seed);
  }
  refuse_unused_columns(data, asked.columns);
  if (!needs_split && data.is_timed())
    fail("--folds would train on the future: give --time none, or leave them out");
  if (!needs_split || !data.labels().defined()) return data;
  if (data.train.numel() + data.val.numel() + data.test.numel() > 0) {
    // Loading only warns of this in a graph file of version 1.
    if (usual.version > 1) detail::check_splits_apart(data);
    warn_of_other_split(data);
    return data;
  }
  detail::warn(fmt::format("{} has no split, so it gets a random one", data.name));
  return random_split(data, asked.split, asked.split_seed);
}

}  // namespace edgefuse::cli
