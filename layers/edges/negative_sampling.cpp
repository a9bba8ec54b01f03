
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/core/ops/sorting.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/edges/negative_sampling.h>

namespace edgefuse {

// The allowed pairs are numbered, source by source. The k-th free number is k, plus the taken
// numbers that have at most k free ones before them. So no draw is ever rejected.
Tensor negative_sampling(const Graph& graph, const Size& count, const Membership& batch) {
  if (batch.defined() && graph.bipartite())
    fail("negative_sampling: a bipartite graph cannot have a batch");
  const Tensor sources = arange(graph.sources().segment_rows(), graph.device());
  const Tensor targets = arange(graph.targets().segment_rows(), graph.device());
  const Relation graph_of_source = batch.relation(sources),
                 graph_of_target = batch.relation(targets);
  const Tensor by_graph = argsort(graph_of_target.index()),
               sizes = degree(graph_of_target, DType::Int64);
  const Tensor choices = gather(sizes, graph_of_source), ends = cumsum(choices, 0);
  // A pair's number is its source's offset, plus its target's place in `by_graph`.
  const Tensor offsets = ends - gather(cumsum(sizes, 0), graph_of_source);
  const Tensor places = scatter(targets, by_graph, num_rows(targets));

  Tensor linked = graph.src(offsets) + graph.dst(places);
  if (batch.defined()) linked = linked.rows(eq(graph.src(batch.index()), graph.dst(batch.index())));
  const Tensor taken = unique(graph.bipartite() ? linked : cat({linked, offsets + places})).values;
  const Tensor room = choices.sum() - num_rows(taken), slots = arange(count, graph.device());
  require(slots * 0 < room, slots, "negative_sampling: every pair of nodes is linked already");

  const Tensor drawn = randint_like(slots, 0, maximum(room, 1));
  const Tensor number =
      drawn + searchsorted(taken - arange(num_rows(taken), graph.device()), drawn, /*right=*/true);
  const Tensor source = searchsorted(ends, number, /*right=*/true);
  return stack({source, by_graph.rows(number - offsets.rows(source))});
}

}  // namespace edgefuse
