#include <edgefuse/core/fail.h>
#include <edgefuse/sampling/clusters.h>

edgefuse::Tensor edgefuse::partition_graph(const Graph& /*graph*/, int64_t /*parts*/,
                                           uint64_t /*seed*/) {
  fail(
      "partition_graph: this build of edgefuse has no METIS: install its headers, and build again");
}
