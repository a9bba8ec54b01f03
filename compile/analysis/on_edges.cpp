#include <map>
#include <numeric>

#include <edgefuse/compile/analysis/on_edges.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

// Disjoint sets of the values that have the same rows.
class SameRows {
 public:
  explicit SameRows(const Dataflow& flow) : parents_(flow.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
    std::map<std::string, Value> of_size;
    for (Value value = 0; value < flow.size(); ++value) {
      const Node& node = flow[value];
      if (node.rows().varies())
        unite(value, of_size.try_emplace(node.rows().name(), value).first->second);
      if (node.is(prim::kSegment)) {
        unite(node.inputs[SegmentTerms], node.inputs[SegmentIndex]);
        continue;
      }
      for (size_t i = node.is(prim::kGather) ? 1 : 0; i < node.inputs.size(); ++i) {
        const bool is_a_weight = node.multiplies_matrices() && i > 0;
        if (!is_a_weight && flow[node.inputs[i]].rows() == node.rows())
          unite(value, node.inputs[i]);
      }
    }
  }

  Value set_of(Value value) {
    while (parents_[value] != value) value = parents_[value] = parents_[parents_[value]];
    return value;
  }

 private:
  void unite(Value a, Value b) { parents_[set_of(a)] = set_of(b); }

  std::vector<Value> parents_;
};

}  // namespace

std::vector<bool> on_edges(const Dataflow& flow) {
  SameRows rows(flow);
  std::vector<bool> are_elements(flow.size(), false), are_nodes(flow.size(), false);
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    if (!node.is(prim::kGather) && !node.is(prim::kSegment)) continue;
    const Value index = node.inputs[1], segments = node.is(prim::kGather) ? node.inputs[0] : value;
    are_elements[rows.set_of(index)] = true;
    if (flow[index].rows().expected() > flow[segments].rows().expected())
      are_nodes[rows.set_of(segments)] = true;
  }
  std::vector<bool> found(flow.size());
  for (Value value = 0; value < flow.size(); ++value) {
    const Value set = rows.set_of(value);
    found[value] = !flow[value].type.shape.empty() && are_elements[set] && !are_nodes[set];
  }
  return found;
}

}  // namespace edgefuse::detail
