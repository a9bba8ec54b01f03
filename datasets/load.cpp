#include <algorithm>
#include <utility>

#include <fmt/ranges.h>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/datasets/detail/degrees.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/datasets/generate.h>
#include <edgefuse/datasets/id_features.h>
#include <edgefuse/datasets/load.h>
#include <edgefuse/datasets/planetoid.h>
#include <edgefuse/datasets/readers/readers.h>
#include <edgefuse/datasets/tables/column_choices.h>
#include <edgefuse/datasets/tables/encoded_alike.h>
#include <edgefuse/datasets/transforms.h>
#include <edgefuse/datasets/typed_tables.h>

namespace edgefuse {
namespace {

namespace fs = std::filesystem;

/// A known name wins over a file of that name, so that the working directory cannot change it.
bool is_path(const std::string& text, const PlanetoidOptions& options) {
  const std::string name = detail::lowercase(text);
  if (std::ranges::count(planetoid_names(), name) > 0 || planetoid_is_local(name, options)) {
    return false;
  }
  std::error_code ignored;
  return text.find_first_of("/.") != std::string::npos || std::filesystem::exists(text, ignored);
}

std::string name_of(const fs::path& path) {
  fs::path name = fs::absolute(path).lexically_normal();
  if (!name.has_filename()) name = name.parent_path();
  if (name.filename() == "raw") name = name.parent_path();
  return (name.extension() == ".gz" ? name.stem() : name).stem();
}

// Only a table's columns can be chosen. A file that was converted from one has `kept` its choice.
void refuse_other_columns(const LoadOptions& options, const TableOptions& kept) {
  if (options.encoding) return;  // They are then a model's, and not the user's.
  const auto check = [](const std::string& asked, const std::string& chosen) {
    if (asked.empty() || detail::lowercase(asked) == detail::lowercase(chosen)) return;
    if (asked == "none") fail("columns can be left out with 'none' only in tables");
    fail("columns such as {} can be chosen only in tables", detail::in_quotes(asked));
  };
  for (const auto name : detail::kChoicesOfOneColumn) check(options.columns.*name, kept.*name);
  for (const auto names : detail::kChoicesOfColumns)
    check(fmt::to_string(fmt::join(options.columns.*names, ",")),
          fmt::to_string(fmt::join(kept.*names, ",")));
  if (options.columns.bipartite && *options.columns.bipartite != kept.bipartite.value_or(false))
    fail("--bipartite can be chosen only for a table of edges");
}

Dataset read_path(const fs::path& path, const LoadOptions& options) {
  if (std::error_code ignored; fs::is_directory(path, ignored))
    return detail::read_folder(path, options);
  const std::string extension = detail::lowercase(path.extension().string());
  if (extension == ".zip") return detail::read_zipped_folder(path, options);
  const std::string start = detail::first_bytes(path, 4);
  if (start == detail::kHdf5Magic || extension == ".h5" || extension == ".hdf5") {
    return detail::concerning(path, [&] {
      Dataset data = detail::read_hdf5(path, options);
      if (options.columns.time == std::vector<std::string>{"none"}) {
        data.node_time = data.edge_time = {};
        data.preprocessing.columns.time = options.columns.time;
      }
      refuse_other_columns(options, data.preprocessing.columns);
      return data;
    });
  }
  if (extension == ".pt" || extension == ".pkl")
    fail("{} is a pickle, which could run code: save its arrays with numpy.savez", path.string());
  if (extension != ".npz" && (!start.starts_with("PK") || extension == ".xlsx"))
    return detail::read_nodes_and_edges({}, path, options);
  return detail::concerning(
      path, [&] { return detail::read_arrays(detail::ArraySet::of_npz(path), path, options); });
}

void refuse_links(const LoadOptions& options) {
  if (options.task == Task::Link)
    fail("no file holds a link task: load the graph, and give it to link_task()");
}

// Where there is no table of nodes, a column of labels can only be the edges'.
bool labels_edges(const LoadOptions& options) {
  if (options.encoding) return !options.encoding->edge_types.empty();
  const std::vector<std::string>& label = options.columns.label;
  return !label.empty() && label.front() != "none" && !detail::is_file(label.front());
}

void take_degrees_for_features(Dataset& data, const LoadOptions& options) {
  LoadOptions& done = data.preprocessing;
  if (!data.x.defined() && !options.has_degree_features) {
    if (options.encoding)
      fail("{} has no node features, but the model was trained with them", data.name);
    detail::warn(fmt::format("{} has no node features, so each node gets its degrees, in and out",
                             data.name));
  } else if (data.x.defined()) {
    detail::warn(fmt::format("the model was trained on degrees, so the features of {} are not read",
                             data.name));
  }
  data.x = detail::degree_features(data.graph, done);
  if (done.encoding) done.encoding->nodes.clear();
  done.has_degree_features = true;
}

Dataset finish(Dataset data, const LoadOptions& options) {
  const bool takes_ids = detail::takes_id_features(data, options);
  if (data.is_timed() && !takes_ids && (options.add_degrees || !data.x.defined()))
    fail("degrees count later edges too, so the nodes of {} need {}, or --time none", data.name,
         data.x.defined() ? "to go without --degrees" : "features");
  if (options.undirected) data = to_undirected(std::move(data));
  if (takes_ids) {
    if (options.normalize_features == true) fail("lightgcn has no features to normalise");
    data.preprocessing.known_ids = options.known_ids;
    data = with_id_features(std::move(data));
  } else if (!data.preprocessing.has_degree_features &&
             (options.has_degree_features || !data.x.defined()))
    take_degrees_for_features(data, options);
  detail::check_encoded_alike(data, options);
  if (data.labels().defined()) {
    data.preprocessing.task = data.task;
  } else {  // These still say what a model's outputs for it mean.
    data.task = options.task.value_or(data.task);
    if (options.encoding) data.class_names = options.encoding->classes;
  }
  std::optional<bool>& normalized = data.preprocessing.normalize_features;
  if (options.normalize_features == true && normalized != true) data.x = normalize_rows(data.x);
  if (options.normalize_features == false && normalized == true)
    detail::warn(fmt::format("the features of {} were saved normalised", data.name));
  normalized = normalized == true || options.normalize_features == true;
  if (LoadOptions& done = data.preprocessing;
      options.add_degrees && !done.add_degrees && !done.has_degree_features && !takes_ids) {
    done.add_degrees = true;
    data.x = cat({data.x, detail::degree_features(data.graph, done)}, 1);
  }
  for (Tensor* split : {&data.train, &data.val, &data.test}) {
    if (!split->defined()) *split = empty({0}, {.dtype = DType::Int64});
  }
  // What version 1 stored must still open.
  detail::check_splits_apart(
      data, /*only_warns=*/options.version == 1 || data.preprocessing.version == 1);
  if (options.map_features && data.x.impl().storage->kind() != detail::Storage::Kind::Mapped) {
    fail(
        "the features of {} cannot be mapped: they must lie in an HDF5 file just as they are used. "
        "`edgefuse convert`, with the same flags, or save_dataset() writes such a file",
        data.name);
  }
  return data;
}

}  // namespace

void detail::check_splits_apart(const Dataset& data, bool only_warns) {
  if (!data.labels().defined()) return;
  const auto [noun, count] = labelled_rows(data);
  std::vector<const char*> part_of(count);
  for (const auto& [part, rows] :
       {std::pair{"train", data.train}, {"val", data.val}, {"test", data.test}}) {
    for (const int64_t row : rows.to_vector<int64_t>()) {
      const char* earlier = std::exchange(part_of.at(row), part);
      if (earlier == nullptr) continue;
      const std::string message = fmt::format(
          "the splits of {} overlap, so its scores would mislead: {} {} is in {} and again in {}",
          data.name, noun, data.y.defined() ? in_quotes(data.id(row)) : std::to_string(row),
          earlier, part);
      if (!only_warns) fail("{}", message);
      warn(message);
      return;
    }
  }
}

Dataset load_dataset(const std::string& name_or_path, const LoadOptions& options) {
  refuse_links(options);
  const PlanetoidOptions as_planetoid{
      .data_dir = options.data_dir,
      .normalize_features = options.normalize_features.value_or(true)};
  Dataset data;
  if (detail::lowercase(name_or_path) == "generated") {
    data = citation_graph();
    // Its words are present or absent, so this undoes the scaling exactly.
    if (!as_planetoid.normalize_features) data.x = (data.x > 0).to(DType::Float32);
    data.preprocessing.normalize_features = as_planetoid.normalize_features;
  } else if (is_path(name_or_path, as_planetoid)) {
    data = read_path(name_or_path, options);
    data.name = name_of(name_or_path);
  } else {
    data = planetoid(name_or_path, as_planetoid);
  }
  if (!data.preprocessing.encoding)
    refuse_other_columns(options, {.split = data.preprocessing.columns.split});
  if (options.task && options.task != data.task && data.labels().defined() && !options.encoding)
    fail("the labels of {} are for {}", data.name, to_string(data.task));
  return finish(std::move(data), options);
}

Tensor load_pairs(const fs::path& table, const Dataset& data) {
  return detail::read_pairs(table, data).to(data.device());
}

Dataset load_graph(const fs::path& nodes, const fs::path& edges, const LoadOptions& options) {
  if (nodes.empty() && labels_edges(options))
    return load_typed_graph({.edges = {{{"node", "edge", "node"}, edges}}}, options);
  refuse_links(options);
  Dataset data = detail::read_nodes_and_edges(nodes, edges, options);
  data.name = name_of(nodes.empty() ? edges : nodes);
  return finish(std::move(data), options);
}

Dataset load_typed_graph(const TypedTables& tables, const LoadOptions& options) {
  refuse_links(options);
  Dataset data = detail::read_typed_tables(tables, options);
  data.name = name_of(tables.edges.begin()->second);
  return finish(std::move(data), options);
}

}  // namespace edgefuse
