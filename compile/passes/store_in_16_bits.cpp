#include <algorithm>
#include <map>

#include <edgefuse/compile/analysis/materialise.h>
#include <edgefuse/compile/analysis/on_edges.h>
#include <edgefuse/compile/analysis/tile_limits.h>
#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/store_in_16_bits.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

// Narrower values, such as scores and logits, save few bytes and are the most sensitive.
constexpr int64_t kLeastWidth = 128;

bool widens(const Dataflow& flow, const Node& node) {
  return node.is(prim::pointwise(ScalarFn::Cast)) && node.type.dtype == DType::Float32 &&
         is_half(flow[node.inputs[0]].type.dtype);
}

// Tensor cores need rows of whole 16 bytes.
bool takes_bf16(const Dataflow& flow, const Node& node) {
  const auto is_aligned = [&](Value input) {
    return flow[input].type.shape.back().fixed() % 8 == 0;
  };
  return node.multiplies_matrices() && node.attributes.precision == Precision::Bf16 &&
         node.type.dtype == DType::Float32 && node.type.shape.back().fixed() % 8 == 0 &&
         std::ranges::all_of(node.inputs, is_aligned);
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
  const std::vector<bool> edges = on_edges(flow), materialised = choose_materialised(flow);
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    if (edges[value] && materialised[value] && node.kind() == Kind::Pointwise) round_if_wide(value);
    if (node.is(prim::kGather) && node.rows().expected() > flow[node.inputs[0]].rows().expected()) {
      round_if_wide(strip_views(flow, node.inputs[0]));
    }
    if (!takes_bf16(flow, node)) continue;
    round_if_wide(value);
    round_if_wide(strip_reshapes(flow, node.inputs[0]));
    round_if_wide(strip_reshapes(flow, node.inputs[1]));
  }
  for (const Value root : flow.roots()) rounded[strip_views(flow, root)] = false;
  return rounded;
}

}  // namespace

Dataflow store_in_16_bits(const Dataflow& flow, const Target& target) {
  const bool rounds = target.gpu && precision() == Precision::Bf16;
  const std::vector<bool> rounded =
      rounds ? choose_rounded(flow) : std::vector(flow.nodes.size(), false);
  std::vector<bool> is_a_root(flow.size(), false);
  for (const Value root : flow.roots()) is_a_root[root] = is_a_root[strip_views(flow, root)] = true;

  std::map<std::pair<Value, DType>, Value> copies;
  Value next = 0;
  return rewrite(flow, [&](Builder& builder, Node node) {
    const Value old = next++;
    const auto dtype_of = [&](Value value) { return builder.flow[value].type.dtype; };
    const auto store_as = [&](DType dtype, Value& input) {
      if (dtype_of(input) == dtype) return;
      const auto [copy, is_new] = copies.try_emplace({input, dtype});
      if (is_new) copy->second = builder.value_of(builder.handle(input).to(dtype));
      input = copy->second;
    };
    if (widens(flow, flow[old]) && !is_a_root[old] && !node.origin.unfused) return node.inputs[0];
    if (is_view(node.kind())) node.type.dtype = dtype_of(node.inputs[0]);
    if (rounded[old]) node.type.dtype = DType::BFloat16;
    // A GPU's tile kernel reads any type.
    if (node.kind() != Kind::Library || (target.gpu && needs_a_tile(node)))
      return builder.add(std::move(node));
    const bool is_narrow = target.gpu && takes_bf16(flow, flow[old]);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const DType own = flow[flow[old].inputs[i]].type.dtype;
      store_as(!is_narrow ? own : i < 2 ? DType::BFloat16 : node.type.dtype, node.inputs[i]);
    }
    return builder.add(std::move(node));
  });
}

}  // namespace edgefuse::detail
