#include <algorithm>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/text.h>
#include <edgefuse/datasets/generate.h>
#include <edgefuse/datasets/load.h>
#include <edgefuse/datasets/npz.h>
#include <edgefuse/datasets/planetoid.h>
#include <edgefuse/datasets/transforms.h>

namespace edgefuse {
namespace {

/// A known name wins over a file of that name, so that the working directory cannot change it.
bool is_path(const std::string& text, const PlanetoidOptions& options) {
  const std::string name = detail::lowercase(text);
  if (std::ranges::count(planetoid_names(), name) > 0 || planetoid_is_local(name, options)) {
    return false;
  }
  std::error_code ignored;
  return text.find_first_of("/.") != std::string::npos || std::filesystem::exists(text, ignored);
}

Dataset read_any_format(const std::filesystem::path& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    fail("{} is a folder: give it as the data folder (--data-dir), and the data set by name",
         path.string());
  }
  return read_npz(path);
}

}  // namespace

Dataset load_dataset(const std::string& name_or_path, const LoadOptions& options) {
  const PlanetoidOptions as_planetoid{
      .data_dir = options.data_dir,
      .normalize_features = options.normalize_features.value_or(true)};
  Dataset data;
  if (detail::lowercase(name_or_path) == "generated") {
    data = citation_graph();
    // Its words are present or absent, so this undoes the scaling exactly.
    if (options.normalize_features == false) data.x = (data.x > 0).to(DType::Float32);
  } else if (is_path(name_or_path, as_planetoid)) {
    data = read_any_format(name_or_path);
    if (options.normalize_features == true) data.x = normalize_rows(data.x);
  } else {
    data = planetoid(name_or_path, as_planetoid);
  }
  if (options.undirected) data.graph = to_undirected(data.graph);
  return data;
}

}  // namespace edgefuse
