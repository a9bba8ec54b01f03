#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/merge_matmuls.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

// With fewer rows for each input feature, copying the weights costs more than is saved.
constexpr int64_t kLeastRowsAFeature = 16;

/// A matmul with a transposed weight, and the bias that is added to it, if any.
struct LinearLayer {
  Value matmul = 0;
  Value result = 0;
  Value weight = 0;
  std::optional<Value> bias;
};
using Siblings = std::vector<LinearLayer>;

// A parameter enters a trace at its first use, and a merged matmul needs all of them at once.
Dataflow with_parameters_first(const Dataflow& flow) {
  std::vector<Value> order(flow.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](Value value) {
    return flow[flow[value].is(ir::kVariable) ? flow[value].inputs[0] : value].is(ir::kInput);
  });
  return in_order(flow, order);
}

std::map<Value, LinearLayer> linear_layers(const Dataflow& flow) {
  const std::vector<int> uses = use_counts(flow);
  std::map<Value, LinearLayer> linears;
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    if (node.origin.unfused || node.type.shape.size() != 2) continue;
    if (node.is(prim::kMatmul) && !node.attributes.transpose_a && node.attributes.transpose_b) {
      const Shape weight = flow[node.inputs[1]].type.shape.fixed();
      // Each part must start on a whole vector.
      if (weight.size() == 2 && weight[0] % 8 == 0 &&
          node.rows().expected() >= kLeastRowsAFeature * weight[1]) {
        linears[value] = {value, value, node.inputs[1], std::nullopt};
      }
    } else if (adds_a_bias(flow, uses, node) && linears.contains(node.inputs[0])) {
      linears[node.inputs[0]].result = value;
      linears[node.inputs[0]].bias = node.inputs[1];
    }
  }
  return linears;
}

// Under the first matmul of each group, where the merged one will stand.
std::map<Value, Siblings> find_siblings(const Dataflow& flow, Merge which) {
  std::map<Value, Siblings> groups;
  for (const auto& [value, linear] : linear_layers(flow)) {
    const Node& node = flow[value];
    const Value ready = std::max(linear.weight, linear.bias.value_or(0));
    const bool biased = linear.bias.has_value();
    const auto group = std::ranges::find_if(groups, [&](const auto& entry) {
      const Node& first = flow[entry.first];
      return first.inputs[0] == node.inputs[0] && first.attributes == node.attributes &&
             first.origin.recomputed == node.origin.recomputed && ready < entry.first &&
             entry.second.front().bias.has_value() == biased;
    });
    if (ready < value) groups[group == groups.end() ? value : group->first].push_back(linear);
  }
  std::erase_if(groups, [&](const auto& entry) {
    int64_t width = 0;
    for (const LinearLayer& linear : entry.second) width += flow[linear.matmul].width();
    const int64_t input_width = flow[entry.second.front().weight].width();
    return entry.second.size() < 2 || (which == Merge::Narrow && width > input_width);
  });
  return groups;
}

void merge(const Node& first, const Siblings& siblings, const Rebuilt& now,
           std::map<Value, Tensor>& parts) {
  Inputs weights;
  Inputs biases;
  for (const LinearLayer& linear : siblings) {
    weights.push_back(now(linear.weight));
    if (linear.bias) biases.push_back(now(*linear.bias));
  }
  Tensor all = apply(prim::kMatmul, {now(first.inputs[0]), cat(weights)}, first.attributes);
  if (!biases.empty()) all = all + cat(biases);
  int64_t begin = 0;
  for (const LinearLayer& linear : siblings) {
    const int64_t end = begin + now(linear.weight).size(0);
    parts[linear.result] = all.slice(1, std::exchange(begin, end), end);
  }
}

}  // namespace

Dataflow merge_matmuls(const Dataflow& flow, Merge which) {
  const Dataflow sorted = with_parameters_first(flow);
  const std::map<Value, Siblings> groups = find_siblings(sorted, which);
  if (groups.empty()) return flow;
  std::map<Value, Tensor> parts;
  return replace(sorted, [&](Value value, const Rebuilt& now) {
    if (groups.contains(value)) merge(sorted[value], groups.at(value), now, parts);
    return parts[value];
  });
}

}  // namespace edgefuse::detail
