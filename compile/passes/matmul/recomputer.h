#pragma once

#include <map>
#include <set>

#include <edgefuse/compile/ir/builder.h>

namespace edgefuse::detail {

/// Within rewrite(), gives later readers a second copy of some nodes, which no pass merges with the
/// first.
class Recomputer {
 public:
  Recomputer(const Dataflow& flow, std::set<Value> repeated)
      : flow_(flow), repeated_(std::move(repeated)) {}

  /// The copy of an old node, or its new self if it is not repeated. It changes builder.origin.
  Value copy_of(Builder& builder, Value old, bool backward) {
    if (!repeated_.contains(old)) return renamed[old];
    if (copies_.contains(old)) return copies_[old];
    Node copy = flow_[old];
    for (Value& input : copy.inputs) input = copy_of(builder, input, backward);
    builder.origin = {.module = copy.origin.module, .backward = backward, .recomputed = INT32_MIN};
    return copies_[old] = builder.add(std::move(copy));
  }

  std::vector<Value> renamed;  ///< The rule appends what each old node has become.

 private:
  const Dataflow& flow_;
  std::set<Value> repeated_;
  std::map<Value, Value> copies_;
};

}  // namespace edgefuse::detail
