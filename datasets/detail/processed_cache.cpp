#include <optional>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/detail/processed_cache.h>
#include <edgefuse/datasets/formats/hdf5.h>

namespace edgefuse::detail {
namespace {

/// Raise this when the layout changes, or when a reader gives other data for the same files.
constexpr const char* kCacheVersion = "1";

/// Bags of words are mostly zeros, so only the rest are stored, with their row-major positions.
void store_features(const Tensor& x, Hdf5Contents& contents) {
  std::vector<int64_t> positions;
  std::vector<float> values;
  const auto* cells = x.data<float>();
  for (int64_t position = 0, end = x.numel(); position < end; ++position) {
    if (cells[position] == 0) continue;
    positions.push_back(position);
    values.push_back(cells[position]);
  }
  contents.arrays["x_shape"].tensor = tensor(x.shape());
  contents.arrays["x_positions"].tensor = tensor(positions);
  contents.arrays["x_values"].tensor = tensor(values);
}

Tensor restore_features(const Hdf5Contents& contents) {
  const auto positions = contents.numbers("x_positions").to_vector<int64_t>();
  const auto values = contents.numbers("x_values").to_vector<float>();
  if (positions.size() != values.size())
    fail("its features' positions and values differ in number");
  const Tensor x = zeros(contents.numbers("x_shape").to_vector<int64_t>());
  auto* cells = x.data_to_fill<float>();
  const int64_t end = x.numel();
  for (size_t i = 0; i < positions.size(); ++i) {
    if (positions[i] < 0 || positions[i] >= end) fail("a feature lies outside its matrix");
    cells[positions[i]] = values[i];
  }
  return x;
}

void save_processed(const std::filesystem::path& path, const Dataset& data,
                    const std::string& fingerprint) {
  Hdf5Contents contents{.attributes = {{"format_version", kCacheVersion}, {"sources", fingerprint}},
                        .arrays = {{"edge_index", {data.graph.edge_index()}},
                                   {"train", {data.train}},
                                   {"val", {data.val}},
                                   {"test", {data.test}}}};
  if (data.y.defined()) contents.arrays["y"].tensor = data.y;
  store_features(data.x, contents);
  save_hdf5(path, contents);
}

/// Nothing if the file is stale. Throws if it is damaged.
std::optional<Dataset> load_processed(const std::filesystem::path& path, const std::string& name,
                                      const std::string& fingerprint) {
  Hdf5Contents contents = load_hdf5(path, /*needs_checksum=*/true);
  if (contents.attributes["format_version"] != kCacheVersion ||
      contents.attributes["sources"] != fingerprint) {
    return std::nullopt;
  }
  const Tensor x = restore_features(contents);
  return Dataset{.name = name,
                 .x = x,
                 .graph = Graph(contents.numbers("edge_index"), x.size(0)),
                 .y = contents.arrays["y"].tensor,
                 .train = contents.numbers("train"),
                 .val = contents.numbers("val"),
                 .test = contents.numbers("test")};
}

}  // namespace

Dataset cached_dataset(const std::string& name, const std::string& fingerprint,
                       const std::function<Dataset()>& process) {
  const std::filesystem::path path = cache_root() / "processed" / (name + ".h5");
  if (is_file(path)) {
    try {
      if (const std::optional<Dataset> cached = load_processed(path, name, fingerprint))
        return *cached;
    } catch (const Error& error) {
      warn(fmt::format("rebuilding {}: {}", path.string(), error.what()));
    }
  }

  Dataset data = process();
  try {
    save_processed(path, data, fingerprint);
  } catch (const Error& error) {
    warn(fmt::format("{} is not cached: {}. Set EDGEFUSE_CACHE to a folder that can be written.",
                     name, error.what()));
  }
  return data;
}

}  // namespace edgefuse::detail
