#pragma once

#include <edgefuse/compile/jit/target.h>
#include <edgefuse/compile/loop/loop_ir.h>

namespace edgefuse::detail::loop {

/// Divides a constant graph that outgrows the GPU's cache into neighbourhoods, if it has locality.
/// A sweep that takes one at a time finds most of what it gathers in the cache, however the nodes
/// are numbered. No tensor changes its order.
class NeighbourhoodFinder {
 public:
  NeighbourhoodFinder(const Dataflow& flow, const Target& target) : flow_(flow), target_(target) {}

  /// The body must be presorted.
  void apply_to(Body& body);

 private:
  const Dataflow& flow_;
  const Target& target_;
  std::map<Value, std::shared_ptr<const std::vector<int32_t>>> found_;  ///< By the gathers' index.
};

}  // namespace edgefuse::detail::loop
