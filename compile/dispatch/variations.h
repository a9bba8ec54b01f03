#pragma once

#include <edgefuse/compile/trace/signature.h>

namespace edgefuse::detail {

/// Decides how each argument may vary, from the `dynamic` option and the calls that were compiled.
/// An argument that has once been seen to vary stays so.
class VariationPolicy {
 public:
  explicit VariationPolicy(Dynamic dynamic) : dynamic_(dynamic) {}

  /// For a call that is about to be compiled.
  std::vector<Variation> decide(const std::vector<Argument>& arguments);

 private:
  struct Seen {
    Shape sizes;
    std::weak_ptr<Storage> graph;  ///< Tells one graph from another, without keeping it alive.
    Variation variation = Variation::None;
  };

  Dynamic dynamic_;
  std::vector<Seen> seen_;
};

}  // namespace edgefuse::detail
