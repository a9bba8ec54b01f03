#pragma once

#include <cstdint>
#include <memory>

#include <edgefuse/core/graph/graph.h>
#include <edgefuse/core/graph/membership.h>

namespace edgefuse {

/// Draws pairs of different nodes that no edge joins, in either direction. Pairs are [2, pairs] of
/// int64, on the CPU.
///
/// If every edge joins two sides, such as users and items, so does every pair: a model that only
/// told users from items would otherwise seem to predict links. For a graph that was built with two
/// node counts, a pair is a source and a target, each in its own numbering.
class NegativeSampler {
 public:
  /// With a batch, both nodes of a pair are in one graph. With `keep_sides` off, any two nodes may
  /// make a pair, unless the graph was built with two node counts.
  explicit NegativeSampler(const Graph& graph, uint64_t seed = 0, const Membership& batch = {},
                           bool keep_sides = true);

  /// A sampler that does not draw these pairs either, such as those held out for testing.
  NegativeSampler without(const Tensor& pairs) const;
  /// How many different pairs there are to draw.
  int64_t num_pairs() const;

  /// They are independent, so may repeat. Throws if the graph is all but complete.
  Tensor sample(int64_t count, uint64_t batch = 0) const;

 private:
  struct Candidates;
  struct Excluded;

  bool is_excluded(uint64_t key) const;

  uint64_t seed_;
  std::shared_ptr<const Candidates> candidates_;
  std::shared_ptr<const Excluded> excluded_;
};

}  // namespace edgefuse
