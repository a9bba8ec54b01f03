#pragma once

#include <vector>

#include <edgefuse/compile/serve/bucket.h>

namespace edgefuse::detail {

/// Reads a request's graph into its slots, and runs the derivations of the model's own that read
/// values.
class RequestGraphs {
 public:
  explicit RequestGraphs(const ServedModel& served)
      : served_(served), counts_(served.program.domains.size()) {}

  /// Takes edges on the host. Gives a count for each domain of a graph.
  const Counts& begin(int64_t nodes, const ArrayView& sources, const ArrayView& targets);
  /// Throws for a bad endpoint.
  void fill(const Bucket& bucket) const;
  /// The request's own graph, on the CPU.
  Graph graph() const;

 private:
  void take_counts(const ServedGraph& graph, const std::array<int64_t, 3>& sizes);
  void copy_derived(const Bucket& bucket) const;

  const ServedModel& served_;
  int64_t nodes_ = 0;
  ArrayView sources_, targets_;
  Counts counts_;
  std::vector<Edges> derived_;  ///< For each graph, if there are several.
};

}  // namespace edgefuse::detail
