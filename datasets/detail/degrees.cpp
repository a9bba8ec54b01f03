#include <span>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/degrees.h>
#include <edgefuse/datasets/transforms.h>

namespace edgefuse::detail {
namespace {

// The user may have put features of their own in the place of those that loading made.
bool holds_its_degrees(const Dataset& data) {
  constexpr double kRounding = 1e-5;  // A file's were computed on another machine.
  if (!data.preprocessing.has_degree_features || !data.x.defined()) return false;
  const Tensor degrees = degree_features(data.graph, data.preprocessing);
  return data.x.shape() == degrees.shape() && degrees.numel() > 0 &&
         abs(data.x.to(Device::cpu()) - degrees).flatten().max(0).item() < kRounding;
}

}  // namespace

Tensor degree_features(const Graph& graph, const LoadOptions& preprocessing) {
  std::vector<double> degrees(2 * graph.num_nodes());
  for (const int side : {0, 1}) {
    const Tensor ends = (side == 0 ? graph.targets() : graph.sources()).index().to(Device::cpu());
    for (const int64_t node : std::span(ends.data<int32_t>(), ends.numel()))
      ++degrees[2 * node + side];
  }
  const Tensor x = log(1 + tensor(degrees, {graph.num_nodes(), 2})).to(DType::Float32);
  return preprocessing.normalize_features == true ? normalize_rows(x) : x;
}

Tensor features_with_graph(const Dataset& data, const Graph& graph) {
  if (!holds_its_degrees(data)) return data.x;
  return degree_features(graph, data.preprocessing).to(data.x.device());
}

}  // namespace edgefuse::detail
