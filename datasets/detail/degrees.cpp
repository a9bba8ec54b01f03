#include <span>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/degrees.h>
#include <edgefuse/datasets/transforms.h>

namespace edgefuse::detail {
namespace {

// The user may have put features of their own in the place of those that loading made.
bool ends_in_its_degrees(const Dataset& data) {
  constexpr double kRounding = 1e-5;  // A file's were computed on another machine.
  const LoadOptions& done = data.preprocessing;
  if (!(done.has_degree_features || done.add_degrees) || !data.x.defined()) return false;
  const Tensor degrees = degree_features(data.graph, done);
  const Tensor last =
      done.add_degrees && data.x.size(1) > 2 ? data.x.slice(1, -2, data.x.size(1)) : data.x;
  return last.shape() == degrees.shape() && degrees.numel() > 0 &&
         abs(last.to(Device::cpu()) - degrees).flatten().max(0).item() < kRounding;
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
  return preprocessing.normalize_features == true && !preprocessing.add_degrees ? normalize_rows(x)
                                                                                : x;
}

Tensor features_with_graph(const Dataset& data, const Graph& graph) {
  if (!ends_in_its_degrees(data)) return data.x;
  return cat(
      {data.x.slice(1, 0, -2), degree_features(graph, data.preprocessing).to(data.x.device())}, 1);
}

}  // namespace edgefuse::detail
