#include <algorithm>
#include <unordered_map>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/id_features.h>

namespace edgefuse {

Dataset with_id_features(Dataset data) {
  constexpr int64_t kMostExactNumbers = 1 << 24;  // In float32.
  LoadOptions& done = data.preprocessing;
  const int64_t nodes = data.graph.num_nodes();
  if (!done.known_ids) {
    std::vector<std::string> ids(nodes);
    for (int64_t node = 0; node < nodes; ++node) ids[node] = data.id(node);
    done.known_ids = std::make_shared<std::vector<std::string>>(std::move(ids));
  }
  if (std::ssize(*done.known_ids) > kMostExactNumbers)
    fail("ids can be features for at most {} nodes, not {}", kMostExactNumbers,
         done.known_ids->size());
  std::unordered_map<std::string_view, float> places(done.known_ids->size());
  for (float place = 0; const std::string& id : *done.known_ids) places.emplace(id, place++);

  std::vector<float> x(nodes);
  for (int64_t node = 0; node < nodes; ++node) {
    const auto found = places.find(data.id(node));
    x[node] = found != places.end() ? found->second : -1;
  }
  const int64_t strangers = std::ranges::count(x, -1);
  if (strangers == nodes && nodes > 0)
    fail(
        "the model was trained on none of the ids of {}: it knows such as '{}', and these are such "
        "as '{}'",
        data.name, done.known_ids->empty() ? "" : done.known_ids->front(), data.id(0));
  if (strangers > 0)
    detail::warn(fmt::format(
        "the model was not trained on {} of the {} nodes, so it knows those by their edges alone",
        strangers, nodes));
  data.x = tensor(x, {nodes, 1}).to(data.device());
  done.has_degree_features = false;
  done.normalize_features = false;
  if (done.encoding) done.encoding->nodes.clear();
  return data;
}

bool detail::takes_id_features(const Dataset& data, const LoadOptions& options) {
  if (options.known_ids || options.id_features == IdFeatures::Always) return true;
  if (options.id_features == IdFeatures::Never || data.batch.defined() || data.graph.empty() ||
      (data.x.defined() && !data.preprocessing.has_degree_features))
    return false;
  if (data.preprocessing.encoding && !data.preprocessing.encoding->sides.empty()) return true;
  return (degree(data.graph.sources()) * degree(data.graph.targets())).max(0).item() == 0;
}

}  // namespace edgefuse
