#include <numeric>

#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/huge_pages.h>
#include <edgefuse/sampling/in_edges.h>

namespace edgefuse::detail {

InEdges::InEdges(const Graph& graph) {
  if (graph.bipartite())
    fail("a bipartite graph cannot be sampled: its sources have no edges to follow");
  const Tensor from = graph.sources().index().to(Device::cpu());
  const Tensor to = graph.targets().index().to(Device::cpu());
  const auto* source_of = from.data<int32_t>();
  const auto* target_of = to.data<int32_t>();
  const int64_t edges = graph.num_edges();
  for (const auto& [array, size] :
       {std::pair{&starts, graph.num_nodes() + 2}, {&sources, edges}, {&numbers, edges}}) {
    reserve_huge(*array, size);
    array->resize(size);
  }
  for (int64_t edge = 0; edge < edges; ++edge) ++starts[target_of[edge] + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (int32_t edge = 0; edge < edges; ++edge) {
    const int32_t place = starts[target_of[edge] + 1]++;
    sources[place] = source_of[edge];
    numbers[place] = edge;
  }
  starts.pop_back();
}

std::vector<int32_t> checked_nodes(const Tensor& nodes, int64_t count, const char* what) {
  if (nodes.dim() != 1 || !is_integer(nodes.dtype())) {
    fail("the {}s must be a vector of integers, not {} of shape {}", what, to_string(nodes.dtype()),
         to_string(nodes.shape()));
  }
  std::vector<int32_t> checked;
  checked.reserve(nodes.numel());
  for (const int64_t node : nodes.to_vector<int64_t>()) {
    if (node < 0 || node >= count)
      fail("{} {} is {}, outside the valid range [0, {})", what, checked.size(), node, count);
    checked.push_back(static_cast<int32_t>(node));
  }
  return checked;
}

}  // namespace edgefuse::detail
