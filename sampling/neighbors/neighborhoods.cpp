#include <algorithm>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/loop_edit.h>
#include <edgefuse/core/kernels/scalar_math.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>
#include <edgefuse/sampling/neighbors/neighborhoods.h>

namespace edgefuse::detail {
namespace {

using Set = NeighborFeed::Set;

Graph graph_of(const std::vector<Tensor>& outputs, Set set) {
  const Size nodes = rows_of(outputs[NeighborFeed::kNodes]);
  return Unchecked::graph(outputs[NeighborFeed::sources(set)], nodes,
                          outputs[NeighborFeed::targets(set)], nodes, false);
}

NeighborBatch batch_of(const std::vector<Tensor>& outputs) {
  return {{graph_of(outputs, Set::Sampled), outputs[NeighborFeed::kNodes],
           outputs[NeighborFeed::numbers(Set::Sampled)]},
          outputs[NeighborFeed::kSeeds]};
}

Tensor edge_numbers(const Graph& graph) {
  return positions_along(graph.targets().index(), 0).to(DType::Int32);
}

// Returns the origins of the edges of `looped`.
Tensor remember_loops(const Graph& graph, const Graph& looped) {
  const Tensor places = edge_numbers(looped);
  Tensor origins = where(places < num_rows(graph.targets().index()), places, kNewEdge);

  Unchecked::remember(graph, kWithLoops.key, {looped, origins});
  return origins;
}

void remember_no_loops(const Graph& graph, const Graph& looped) {
  Unchecked::remember(graph, kWithoutLoops.key, {graph, edge_numbers(graph)});
  Unchecked::remember(graph, kWithOneLoopEach.key, {looped, remember_loops(graph, looped)});
}

// A traced sample comes with its loop edits, since only the sampler can order their edges by hop,
// as trim_rows needs. What goes unused is never computed.
void remember_derived(const Graph& graph, const std::vector<Tensor>& outputs, bool has_loops) {
  if (!has_loops) {
    remember_no_loops(graph, graph_of(outputs, Set::WithLoops));
    return;
  }
  const Graph plain = graph_of(outputs, Set::WithoutLoops);
  const Graph looped = graph_of(outputs, Set::WithOneLoopEach);
  const Tensor& kept = outputs[NeighborFeed::numbers(Set::WithoutLoops)];
  remember_loops(graph, graph_of(outputs, Set::WithLoops));
  remember_no_loops(plain, looped);

  Unchecked::remember(graph, kWithoutLoops.key, {plain, kept});

  const Tensor is_loop = eq(graph.sources().index(), graph.targets().index());
  const Tensor last_loops = graph.max(where(is_loop, edge_numbers(graph) + 1, 0)) - 1;
  const Tensor among_kept = remember_loops(plain, looped);
  const Tensor origins =
      where(eq(among_kept, kNewEdge), looped.dst(last_loops), rows_at_origins(kept, among_kept));
  Unchecked::remember(graph, kWithOneLoopEach.key, {looped, origins});
}

}  // namespace

Neighborhoods::Neighborhoods(const SamplePlan& plan, uint64_t seed)
    : plan_(plan), key_(math::random_key(seed + 1)), feed_(plan, key_) {}

NeighborBatch Neighborhoods::sample(const Tensor& seeds, std::optional<uint64_t> number,
                                    const Tensor& all_seeds) const {
  std::vector<Tensor> inputs{seeds.to(whole().device())};
  if (all_seeds.defined()) inputs.push_back(all_seeds.to(whole().device()));
  const Relation checked(inputs.front(), whole().nodes(), "NeighborSampler: seed {position}");
  if (is_zero(rows_of(seeds))) fail("NeighborSampler: there are no seeds");
  if (active_tracer() != nullptr) return trace(inputs, number);
  return sample_now(inputs, number ? *number : random_counter()++);
}

NeighborBatch Neighborhoods::trace(const std::vector<Tensor>& inputs,
                                   std::optional<uint64_t> number) const {
  const auto feed = std::make_shared<NeighborFeed>(plan_, key_ + number.value_or(0));
  const std::vector<Tensor> outputs = active_tracer()->feed(feed, inputs, !number);
  NeighborBatch batch = batch_of(outputs);
  remember_derived(batch.graph, outputs, whole().has_loops);
  return batch;
}

Neighborhoods::Spare Neighborhoods::memory_for(const Shape& rows) const {
  Spare spare;
  {
    const std::scoped_lock lock(spares_mutex_);
    if (!spares_.empty()) {
      spare = std::move(spares_.back());
      spares_.pop_back();
    }
  }
  if (std::ranges::equal(spare.rows, rows, std::greater_equal())) return spare;
  std::vector<bool> wanted(feed_.outputs.size(), false);
  wanted[NeighborFeed::numbers(Set::Sampled)] = true;
  spare.memory.reset();
  return {rows, feed_.start(rows, wanted)};
}

NeighborBatch Neighborhoods::sample_now(const std::vector<Tensor>& inputs, uint64_t number) const {
  Feed::Arguments arguments{.ordinal = number};
  Shape rows;
  for (const Tensor& input : inputs) {
    arguments.inputs.push_back(input.contiguous());
    rows.push_back(input.size(0));
  }
  const Tensor rows_on_device = tensor(rows).to(whole().device());
  for (size_t i = 0; i < rows.size(); ++i)
    arguments.rows.push_back(address_as<int64_t>(rows_on_device) + i);
  Spare spare = memory_for(rows);
  spare.memory->fill(arguments);

  const auto count = [&](int which) { return spare.memory->counts[which].item<int64_t>(); };
  std::vector<Tensor> outputs(NeighborFeed::numbers(Set::Sampled) + 1);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const int which = feed_.outputs[i].rows;
    outputs[i] = spare.memory->outputs[i].slice(0, 0, which < 0 ? rows[0] : count(which)).clone();
  }
  for (const int index : {NeighborFeed::sources(Set::Sampled), NeighborFeed::targets(Set::Sampled)})
    outputs[index].impl().storage->read_only = true;
  NeighborBatch batch = batch_of(outputs);
  const auto added_at = [&](int first, int level) {
    return count(first + level) - (level > 0 ? count(first + level - 1) : 0);
  };
  for (int level = 0; level <= feed_.hops(); ++level)
    batch.nodes_by_hop.push_back(added_at(0, level));
  for (int hop = 0; hop < feed_.hops(); ++hop)
    batch.edges_by_hop.push_back(added_at(feed_.first_count(Set::Sampled), hop));
  const std::scoped_lock lock(spares_mutex_);
  spares_.push_back(std::move(spare));
  return batch;
}

}  // namespace edgefuse::detail
