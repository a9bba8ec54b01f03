#pragma once

#include <vector>

#include <edgefuse/compile/serve/bucket.h>

namespace edgefuse::detail {

/// Builds, on the host, a request's graph and those that the model derives from it.
class RequestGraphs {
 public:
  explicit RequestGraphs(const ServedModel& served);

  /// Takes edges on the host. Gives, for each symbol, the most that it can come to.
  const std::vector<int64_t>& begin(int64_t nodes, const ArrayView& sources,
                                    const ArrayView& targets);
  /// Fills the slots of graphs, sorts and counts. Gives the counts. Throws for a bad endpoint.
  const std::vector<int64_t>& fill(const Bucket& bucket);
  /// The request's own graph, on the CPU.
  Graph graph() const;

 private:
  void derive_all();
  void copy_derived(const Bucket& bucket) const;
  void edit_all(const Bucket& bucket);
  int64_t& edges_of(const ServedGraph& graph) {
    return counts_[served_.symbol_of(graph.kind.sizes[2])];
  }

  const ServedModel& served_;
  bool only_edits_loops_;
  int64_t nodes_ = 0;
  ArrayView sources_, targets_;
  std::vector<int64_t> counts_;
  std::vector<Edges> derived_;  ///< Unless it only edits loops.
};

}  // namespace edgefuse::detail
