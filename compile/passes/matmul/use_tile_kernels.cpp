#include <map>
#include <numeric>

#include <edgefuse/compile/analysis/tile_limits.h>
#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/use_tile_kernels.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

Tensor as_a_dot(const Node& matmul, const Tensor& bias, const Rebuilt& now, const Target& target) {
  Builder& builder = now.builder;
  Node dot{&ir::kDot, {}, matmul.attributes, matmul.type};
  Inputs inputs{now(matmul.inputs[0]), now(matmul.inputs[1])};
  // A CPU's vectors run along the outputs.
  if (!target.gpu && std::exchange(dot.attributes.transpose_b, false))
    inputs[1] = inputs[1].transpose();
  if (bias.defined()) inputs.push_back(bias);
  for (const Tensor& input : inputs) dot.inputs.push_back(builder.value_of(input));
  return builder.handle(builder.add(std::move(dot)));
}

Tensor as_a_sum_of_parts(const Node& matmul, const Rebuilt& now, const Target& target) {
  Node parts{&ir::kPartialDot, {}, matmul.attributes, matmul.type};
  for (const Value input : matmul.inputs) parts.inputs.push_back(now.renamed[input]);
  parts.type.shape.insert(parts.type.shape.begin(),
                          tile_blocks(rows_of(now(matmul.inputs[0])), target));
  const int64_t count = parts.rows().fixed();
  const Tensor all = now.builder.handle(now.builder.add(std::move(parts)));
  // In two short sums, a GPU has enough loads in flight.
  constexpr int64_t kLeastElements = 8192, kLeastParts = 64;
  const int64_t groups = std::gcd<int64_t>(count, 12);
  if (!target.gpu || matmul.numel().fixed() < kLeastElements || count < kLeastParts || groups < 4)
    return all.sum(0);
  return all.unflatten(0, {groups, count / groups}).sum(1).sum(0);
}

// A weight's gradient over few rows is faster in the library, unless several can share a launch, as
// those of different types of nodes can. They lie equally many matmuls deep, and so need not wait
// for one another.
std::set<Value> gradients_side_by_side(const Dataflow& flow, const Target& target) {
  constexpr size_t kLeast = 4;
  std::vector<int> depths(flow.size(), 0);
  std::map<int, std::vector<Value>> at_depth;
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    for (const Value input : node.inputs) depths[value] = std::max(depths[value], depths[input]);
    if (node.multiplies_matrices()) ++depths[value];
    if (suits_a_tile(flow, node, target, /*shares_a_launch=*/true) &&
        !suits_a_tile(flow, node, target))
      at_depth[depths[value]].push_back(value);
  }
  std::set<Value> found;
  for (const auto& [depth, gradients] : at_depth) {
    if (gradients.size() >= kLeast) found.insert(gradients.begin(), gradients.end());
  }
  return found;
}

}  // namespace

Dataflow use_tile_kernels(const Dataflow& flow, const Target& target) {
  const std::vector<int> uses = use_counts(flow);
  const std::set<Value> side_by_side = gradients_side_by_side(flow, target);
  return replace(flow, [&](Value value, const Rebuilt& now) -> Tensor {
    const Node& node = flow[value];
    if (suits_a_tile(flow, node, target) || side_by_side.contains(value)) {
      return node.attributes.transpose_a ? as_a_sum_of_parts(node, now, target)
                                         : as_a_dot(node, {}, now, target);
    }
    if (!adds_a_bias(flow, uses, node) || node.origin.unfused) return {};
    const Node& matmul = flow[node.inputs[0]];
    const bool folds = suits_a_tile(flow, matmul, target) && !matmul.attributes.transpose_a &&
                       !flow[node.inputs[1]].is_a_formula();
    return folds ? as_a_dot(matmul, now(node.inputs[1]), now, target) : Tensor();
  });
}

}  // namespace edgefuse::detail
