#include <map>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/compute_again.h>

namespace edgefuse::detail {

Dataflow compute_again(const Dataflow& flow, const std::set<Value>& repeated,
                       const std::function<bool(Value, Value)>& reads_the_copy) {
  std::vector<Value> renamed;
  std::map<Value, Value> copies;
  const std::function<Value(Builder&, Value, bool)> copy_of = [&](Builder& builder, Value old,
                                                                  bool backward) {
    if (!repeated.contains(old)) return renamed[old];
    if (copies.contains(old)) return copies[old];
    Node copy = flow[old];
    for (Value& input : copy.inputs) input = copy_of(builder, input, backward);
    builder.origin = {.module = copy.origin.module, .backward = backward, .recomputed = INT32_MIN};
    return copies[old] = builder.add(std::move(copy));
  };
  return rewrite(flow, [&](Builder& builder, Node node) {
    const auto value = static_cast<Value>(renamed.size());
    const Node& old = flow[value];
    for (size_t i = 0; i < old.inputs.size(); ++i) {
      if (reads_the_copy(value, old.inputs[i]))
        node.inputs[i] = copy_of(builder, old.inputs[i], old.origin.backward);
    }
    builder.origin = old.origin;
    return renamed.emplace_back(builder.add(std::move(node)));
  });
}

}  // namespace edgefuse::detail
