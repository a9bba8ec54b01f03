#include <algorithm>
#include <cmath>
#include <span>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/formats/declared_sizes.h>
#include <edgefuse/datasets/readers/array_values.h>

namespace edgefuse::detail {
namespace {

Tensor finite_matrix(const Tensor& array, const char* row_name) {
  const Tensor x = (array.dim() == 1 ? array.unsqueeze(1) : array).to(DType::Float32).contiguous();
  const std::span values(x.data<float>(), x.numel());
  const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (bad != values.end()) {
    const int64_t position = bad - values.begin();
    fail("feature {} of {} {} is {} in float32, but must be finite", position % x.size(1), row_name,
         position / x.size(1), *bad);
  }
  return x;
}

// In one pass: Graph's own check takes several times the edges' memory.
std::optional<Graph> graph_if_valid(const Tensor& edge_index, int64_t nodes) {
  const int64_t edges = edge_index.size(1);
  const std::span ends(edge_index.data<int64_t>(), 2 * edges);
  if (std::max(nodes, edges) >= INT32_MAX ||
      !std::ranges::all_of(ends, [=](int64_t node) { return node >= 0 && node < nodes; }))
    return std::nullopt;
  const auto side = [&](int64_t row) {
    Tensor index = empty({edges}, {DType::Int32});
    index.assign(edge_index.select(0, row));
    return index;
  };
  return graph_of_valid_edges(side(0), side(1), nodes);
}

}  // namespace

void check_one_for_each(const Shape& shape, int64_t rows, const char* row_name) {
  if (shape == Shape{rows} || shape == Shape{rows, 1}) return;
  fail("its shape is {}, but must be [{}]: one value for each {}", to_string(shape), rows,
       row_name);
}

Tensor as_features(const Tensor& array) {
  if (array.dim() < 1 || array.dim() > 2 || array.numel() == 0) {
    fail("its shape is {}, but must be [nodes, features], not empty", to_string(array.shape()));
  }
  return finite_matrix(array, "node");
}

Tensor as_edge_features(const Tensor& array, int64_t edges) {
  if (array.dim() < 1 || array.dim() > 2 || array.size(0) != edges) {
    fail("its shape is {}, but must be [{}, features]: a row for each edge",
         to_string(array.shape()), edges);
  }
  if (edges == 0) check_count_for_bytes(array.shape().back(), "features", 0);
  return finite_matrix(array, "edge");
}

Tensor as_edge_weights(const Tensor& array, int64_t edges) {
  check_one_for_each(array.shape(), edges, "edge");
  return finite_matrix(array, "edge").squeeze(1);
}

Graph as_graph(Tensor array, int64_t nodes) {
  if (array.numel() == 0) return {empty({2, 0}, {.dtype = DType::Int64}), nodes};
  if (array.dim() != 2 || (array.size(0) != 2 && array.size(1) != 2)) {
    fail("its shape is {}, but must be [2, edges] or [edges, 2]", to_string(array.shape()));
  }
  if (array.size(0) != 2) array = array.transpose().contiguous();
  if (is_floating(array.dtype())) {  // As numpy.loadtxt gives.
    const std::vector<double> endpoints = array.to_vector<double>();
    for (int64_t i = 0; i < std::ssize(endpoints); ++i) {
      const double node = endpoints[i];
      if (node != std::floor(node) || node < 0 || node >= static_cast<double>(nodes)) {
        fail("edge {} has the endpoint {}, but the nodes are 0 to {}", i % array.size(1), node,
             nodes - 1);
      }
    }
    array = array.to(DType::Int64);
  }
  if (array.dtype() == DType::Int64) {
    if (auto graph = graph_if_valid(array.contiguous(), nodes)) return *graph;
  }
  return {array, nodes};
}

}  // namespace edgefuse::detail
