#include <algorithm>
#include <utility>

#include <edgefuse/compile/analysis/materialise.h>
#include <edgefuse/compile/passes/split_backward.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

// `kept` says which nodes the forward part has in memory.
Dataflow backward_part(const Dataflow& joint, std::vector<Value> results,
                       const std::vector<bool>& kept, Dataflow& forward) {
  Dataflow backward{.nodes = joint.nodes,
                    .sources = joint.sources,
                    .results = std::move(results),
                    .domains = joint.domains};
  std::vector<bool> needed(joint.size(), false);
  for (const Value result : backward.results) needed[result] = true;

  for (Value value = joint.size() - 1; value >= 0; --value) {
    const Node& node = joint[value];
    // The forward part reports its counts, so nothing here may wait for it to count them again.
    if (node.op->counts_its_rows && kept[value])
      backward.nodes[value] = {&prim::kIota, {}, {}, node.type};
    if (!needed[value]) continue;
    // An input is read where it is, unless the forward part overwrites it.
    const bool saved = node.is(ir::kInput) ? joint.is_written(node.attributes.source) : kept[value];
    if (!saved) {
      for (const Value input : node.inputs) needed[input] = true;
      continue;
    }
    const auto holds_it = [&](Value result) { return strip_reshapes(joint, result) == value; };
    const auto position = std::ranges::find_if(forward.results, holds_it) - forward.results.begin();
    if (position == std::ssize(forward.results)) forward.results.push_back(value);
    backward.nodes[value] = {
        &ir::kInput, {}, {.source = static_cast<int>(backward.sources.size())}, node.type};
    backward.sources.push_back({Source::Role::Saved, static_cast<int>(position)});
  }
  return without_dead_code(backward);
}

}  // namespace

ForwardAndBackward split_backward(const Dataflow& joint, const std::vector<size_t>& gradients) {
  Dataflow forward = joint;
  for (const size_t count : gradients) forward.results.resize(forward.results.size() - count);
  std::vector<bool> kept = ancestors(forward, forward.roots());
  const std::vector<bool> materialised = choose_materialised(joint);
  for (Value value = 0; value < joint.size(); ++value) {
    const Node& node = joint[value];
    kept[value] =
        node.is(prim::kOtherResult)
            ? kept[node.inputs[0]]
            : (kept[value] && materialised[value] && !node.is(prim::kCount)) || node.stored;
  }

  std::vector<Dataflow> backward;
  auto next = joint.results.begin() + std::ssize(forward.results);
  for (const size_t count : gradients) {
    const auto first = std::exchange(next, next + static_cast<int64_t>(count));
    backward.push_back(backward_part(joint, {first, next}, kept, forward));
  }
  return {without_dead_code(forward), std::move(backward)};
}

}  // namespace edgefuse::detail
