// Our own HDF5 format for a data set.

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/module/read_settings.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/datasets/detail/options_json.h>
#include <edgefuse/datasets/readers/readers.h>
#include <edgefuse/datasets/save.h>

namespace edgefuse {
namespace {

constexpr const char* kFormat = "edgefuse graph";
constexpr int64_t kFormatVersion = 2;

}  // namespace

void save_dataset(const Dataset& data, const std::filesystem::path& path) {
  if (data.task == Task::Link)
    fail("a link task cannot be saved: save the graph that it was made from");
  if (detail::is_checkpoint(path)) fail("cannot write {}: it is a checkpoint", path.string());
  detail::Hdf5Contents contents{
      .attributes = {{"format", kFormat},
                     {"format_version", std::to_string(kFormatVersion)},
                     {"task", to_string(data.task)},
                     {"preprocessing", detail::to_json_text(data.preprocessing)}}};
  for (const auto& [name, array] :
       {std::pair{"x", data.x},
        {"edge_index", data.graph.edge_index()},
        {"y", data.y},
        {"edge_weight", data.edge_weight},
        {"edge_attr", data.edge_attr},
        {"batch", data.batch.defined() ? data.batch.index().to(DType::Int64) : Tensor()},
        {"graph_y", data.graph_y},
        {"node_time", data.node_time},
        {"edge_time", data.edge_time},
        {"edge_split", data.edge_split}}) {
    if (array.defined()) contents.arrays[name] = {array};
  }
  for (const auto& [name, nodes] :
       {std::pair{"train_mask", data.train}, {"val_mask", data.val}, {"test_mask", data.test}}) {
    if (nodes.defined() && nodes.numel() > 0)
      contents.arrays[name] = {
          scatter(full_like(nodes, 1), nodes, detail::labelled_rows(data).second) > 0};
  }
  if (data.ids) contents.arrays["ids"].texts = *data.ids;
  if (data.graph_ids) contents.arrays["graph_ids"].texts = *data.graph_ids;
  if (!data.class_names.empty()) contents.arrays["class_names"].texts = data.class_names;
  detail::save_hdf5(path, contents);
}

Dataset detail::read_hdf5(const std::filesystem::path& path, const LoadOptions& options) {
  const std::optional<Task> task = options.task;
  std::set<std::string> to_map;
  // The edges are copied to a narrower type, and so need not be read first.
  if (options.map_features) to_map = {"x", "edge_index"};
  const Hdf5Contents contents = load_hdf5(path, /*needs_checksum=*/false, to_map);
  const auto format = contents.attributes.find("format");
  if (format == contents.attributes.end() || !format->second.starts_with("edgefuse"))
    return read_arrays(ArraySet::of_hdf5(contents), path, options);
  contents.check_format(kFormat, kFormatVersion);
  LoadOptions saved = load_options_from(text_setting(contents.attributes, "preprocessing"));
  // A table's labels were encoded for one task: its classes are by now mere numbers.
  const bool is_task_fixed = saved.encoding && !saved.encoding->classes.empty();
  Dataset data = read_arrays(
      ArraySet::of_hdf5(contents), path,
      {.task =
           task && !is_task_fixed ? task : task_named(text_setting(contents.attributes, "task"))});
  data.preprocessing = std::move(saved);
  return data;
}

}  // namespace edgefuse
