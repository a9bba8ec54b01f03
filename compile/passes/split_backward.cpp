#include <algorithm>

#include <edgefuse/compile/fuse/anchors.h>
#include <edgefuse/compile/passes/split_backward.h>

namespace edgefuse::detail {

ForwardAndBackward split_backward(const Dataflow& joint, size_t gradients) {
  Dataflow forward = joint;
  forward.results.resize(joint.results.size() - gradients);
  const std::vector<bool> in_forward = ancestors(forward, forward.roots());
  const std::vector<bool> in_memory = choose_anchors(joint);

  Dataflow backward{.nodes = joint.nodes, .sources = joint.sources, .symbols = joint.symbols};
  backward.results.assign(joint.results.begin() + std::ssize(forward.results), joint.results.end());
  std::vector<bool> needed(joint.size(), false);
  for (const Value result : backward.results) needed[result] = true;

  for (Value value = joint.size() - 1; value >= 0; --value) {
    if (!needed[value]) continue;
    const Node& node = joint[value];
    // An input is read where it is, unless the forward part overwrites it.
    const bool saved = node.is(ir::kInput)
                           ? joint.is_written(static_cast<int>(node.attributes.begin))
                           : in_forward[value] && in_memory[value];
    if (!saved) {
      for (const Value input : node.inputs) needed[input] = true;
      continue;
    }
    const auto holds_it = [&](Value result) { return strip_reshapes(joint, result) == value; };
    const auto position = std::ranges::find_if(forward.results, holds_it) - forward.results.begin();
    if (position == std::ssize(forward.results)) forward.results.push_back(value);
    backward.nodes[value] = {&ir::kInput, {}, {.begin = std::ssize(backward.sources)}, node.type};
    backward.sources.push_back({Source::Role::Saved, static_cast<int>(position)});
  }
  return {without_dead_code(forward), without_dead_code(backward)};
}

}  // namespace edgefuse::detail
