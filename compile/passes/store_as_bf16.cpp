#include <algorithm>
#include <map>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/store_as_bf16.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

// Narrower values, such as scores and logits, save few bytes and are the most sensitive.
constexpr int64_t kLeastWidth = 128;

// Tensor cores need rows of whole 16 bytes.
bool takes_bf16(const Dataflow& flow, const Node& node) {
  const auto is_aligned = [&](Value input) {
    return flow[input].type.shape.back().fixed() % 8 == 0;
  };
  return node.is(prim::kMatmul) && node.type.dtype == DType::Float32 &&
         node.type.shape.back().fixed() % 8 == 0 && std::ranges::all_of(node.inputs, is_aligned);
}

std::vector<bool> choose_rounded(const Dataflow& flow) {
  std::vector<bool> rounded(flow.size(), false);
  const auto round_if_wide = [&](Value value) {
    const Node& node = flow[value];
    const bool can = node.kind() == Kind::Library
                         ? takes_bf16(flow, node) && !node.attributes.transpose_a
                         : node.computes() && node.kind() != Kind::Random;
    if (can && node.type.dtype == DType::Float32 && !node.type.shape.empty() &&
        node.width() >= kLeastWidth)
      rounded[value] = true;
  };
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    if (node.is(prim::kGather) && node.rows().expected() > flow[node.inputs[0]].rows().expected()) {
      round_if_wide(strip_views(flow, node.inputs[0]));
    }
    if (!takes_bf16(flow, node)) continue;
    round_if_wide(value);
    for (const Value operand : {node.inputs[0], node.inputs[1]})
      round_if_wide(strip_reshapes(flow, operand));
  }
  for (const Value root : flow.roots()) rounded[strip_views(flow, root)] = false;
  return rounded;
}

}  // namespace

Dataflow store_as_bf16(const Dataflow& flow) {
  const std::vector<bool> rounded = choose_rounded(flow);
  std::map<std::pair<Value, bool>, Value> copies;
  Value old = 0;
  return rewrite(flow, [&](Builder& builder, Node node) {
    const auto store_as = [&](bool bf16, Value& input) {
      if (builder.flow[strip_reshapes(builder.flow, input)].bf16 == bf16) return;
      const auto [copy, is_new] = copies.try_emplace({input, bf16});
      if (is_new) copy->second = builder.value_of(builder.handle(input).clone());
      input = copy->second;
      builder.flow.nodes[input].bf16 = bf16;
    };
    node.bf16 = rounded[old++];
    if (node.kind() == Kind::Library) {
      MatmulPlan& plan = node.attributes.plan;
      plan.bf16_operands = takes_bf16(builder.flow, node);
      plan.bf16_result = node.bf16;
      for (size_t i = 0; i < node.inputs.size(); ++i)
        store_as(i < 2 ? plan.bf16_operands : plan.bf16_result, node.inputs[i]);
    }
    return builder.add(std::move(node));
  });
}

}  // namespace edgefuse::detail
