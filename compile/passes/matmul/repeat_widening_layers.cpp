#include <algorithm>
#include <map>
#include <set>

#include <edgefuse/compile/analysis/materialise.h>
#include <edgefuse/compile/analysis/on_edges.h>
#include <edgefuse/compile/analysis/tile_limits.h>
#include <edgefuse/compile/passes/matmul/compute_again.h>
#include <edgefuse/compile/passes/matmul/matmul_sizes.h>
#include <edgefuse/compile/passes/matmul/repeat_widening_layers.h>

namespace edgefuse::detail {
namespace {

bool widens(const Dataflow& flow, const Node& node, const Target& target) {
  return suits_a_tile(flow, node, target) && !node.attributes.transpose_a &&
         node.origin.recomputed == 0 &&
         node.width() >= kLeastWidening * flow[node.inputs[0]].width() &&
         4 * node.numel().expected() * size_of(node.type.dtype) > target.cache_bytes;
}

// Those that only one late kernel on their own edges reads, apart from any that can run at once.
// With more, each would need room for a copy.
std::set<Value> worth_repeating(const Dataflow& flow, const Target& target,
                                const std::vector<bool>& materialised,
                                const std::vector<int>& sweeps) {
  const std::vector<bool> edges = on_edges(flow);
  std::map<Value, int> late_readers;
  std::set<Value> must_stay;
  for (const Value root : flow.roots()) must_stay.insert(strip_reshapes(flow, root));
  for (Value value = 0; value < flow.size(); ++value) {
    if (!materialised[value]) continue;
    for (const Value read : expression_of(flow, materialised, value).reads) {
      if (flow[value].rows() != flow[read].rows()) must_stay.insert(read);
      if (sweeps[value] > sweeps[read]) ++late_readers[read];
    }
  }
  std::set<Value> chosen;
  for (const auto& [value, readers] : late_readers) {
    if (readers == 1 && edges[value] && !must_stay.contains(value) &&
        widens(flow, flow[value], target))
      chosen.insert(value);
  }
  return chosen;
}

}  // namespace

std::optional<Dataflow> repeat_widening_layers(const Dataflow& flow, const Target& target) {
  const std::vector<bool> materialised = choose_materialised(flow);
  const std::vector<int> sweeps = sweeps_before(flow);
  std::set<Value> repeated = worth_repeating(flow, target, materialised, sweeps);
  if (repeated.empty()) return std::nullopt;
  // With what is computed from them wherever it is used, such as an activation's gradient.
  for (Value value = 0; value < flow.size(); ++value) {
    const auto is_repeated = [&](Value input) {
      return repeated.contains(input) && sweeps[input] == sweeps[value];
    };
    if (!materialised[value] && std::ranges::any_of(flow[value].inputs, is_repeated))
      repeated.insert(value);
  }
  return compute_again(flow, repeated,
                       [&](Value reader, Value input) { return sweeps[reader] > sweeps[input]; });
}

}  // namespace edgefuse::detail
