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

Graph graph_of(const NeighborFeed& feed, const std::vector<Tensor>& outputs, const SamplePlan& plan,
               size_t relation, Set set) {
  const auto rows = [&](int type) { return rows_of(outputs[feed.of_type(type).output]); };
  const SamplePlan::Relation& own = plan.relations[relation];
  const int first = feed.of_edges(relation, set).output;
  return Unchecked::graph(outputs[first], rows(own.source_type),
                          outputs[first + NeighborFeed::kTargets], rows(own.target_type),
                          own.edges->is_bipartite);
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
void remember_derived(const Graph& graph, const NeighborFeed& feed,
                      const std::vector<Tensor>& outputs, const SamplePlan& plan, size_t relation) {
  const auto edited = [&](Set set) { return graph_of(feed, outputs, plan, relation, set); };
  if (!plan.relations[relation].edges->has_loops) {
    remember_no_loops(graph, edited(Set::WithLoops));
    return;
  }
  const Graph plain = edited(Set::WithoutLoops);
  const Graph looped = edited(Set::WithOneLoopEach);
  const Tensor& kept =
      outputs[feed.of_edges(relation, Set::WithoutLoops).output + NeighborFeed::kNumbers];
  remember_loops(graph, edited(Set::WithLoops));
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

SamplePlan plan_for(const Graph& graph, const NeighborOptions& options) {
  if (graph.bipartite())
    fail(
        "a bipartite graph cannot be sampled: its sources have no edges to follow. Give a "
        "HeteroSampler both directions");
  SamplePlan plan{
      .relations = {{std::make_shared<SortedEdges>(graph, options.weights, options.edge_times,
                                                   options.node_times),
                     options.fanout}},
      .replace = options.replace,
      .is_by_time = options.edge_times.defined() || options.node_times.defined(),
      .latest = options.latest};
  if (options.node_times.defined()) plan.node_times[0] = options.node_times;
  return plan;
}

Neighborhoods::Neighborhoods(const SamplePlan& plan, uint64_t seed)
    : plan_(plan), key_(math::random_key(seed + 1)) {
  plan.check();
  for (auto& [type, times] : plan_.node_times)
    times = times.detach().to(plan.device()).to(DType::Float64).clone();
}

int64_t Neighborhoods::most_nodes(const Shape& seeds, bool are_pairs) const {
  const SeedForm form{std::vector<int>(are_pairs ? 2 : 1), false, seeds.size() > 1};
  return job_for(plan_, form, seeds).own.types[0].most[plan_.hops()];
}

std::vector<Tensor> Neighborhoods::inputs_of(const SeedForm& form, const Seeds& seeds,
                                             const Seeds& all) const {
  if (!seeds.nodes.defined() || is_zero(rows_of(seeds.nodes)))
    fail("NeighborSampler: there are no seeds");
  if (form.has_times && !plan_.is_by_time)
    fail("NeighborSampler: the seeds have times, but it was given none for the edges or nodes");
  if (!form.has_times && plan_.is_by_time &&
      (form.types.size() > 1 || !plan_.node_times.contains(form.types[0])))
    fail("NeighborSampler: it samples by time, so give each {} one, in Seeds::times",
         form.types.size() > 1 ? "pair" : "seed");
  if (form.has_times && (is_half(seeds.times.dtype()) || seeds.times.dtype() == DType::Bool))
    fail("NeighborSampler: times cannot be {}", to_string(seeds.times.dtype()));
  std::vector<Tensor> inputs;
  for (const Tensor& input : {seeds.nodes, seeds.partners, seeds.times, all.nodes, all.partners}) {
    if (input.defined()) inputs.push_back(input.to(plan_.device()));
  }
  for (size_t i = 0; i < form.first_of_the_whole_batch(); ++i) {
    if (i > 0 && (inputs[i].dim() != 1 || !same_rows(inputs[i], inputs[0])))
      fail("NeighborSampler: the seeds are {}, but their {} are {}", to_string(dims_of(inputs[0])),
           i < form.types.size() ? "partners" : "times", to_string(dims_of(inputs[i])));
    if (i >= form.types.size()) continue;
    const int64_t nodes = plan_.node_counts()[form.types[i]];
    if (nodes == 0) fail("NeighborSampler: there are no nodes to be seeds");
    const Relation checked(
        inputs[i], nodes,
        i == 0 ? "NeighborSampler: seed {position}" : "NeighborSampler: partner {position}");
  }
  return inputs;
}

DrawnBatch Neighborhoods::sample(const std::vector<int>& types, const Seeds& seeds,
                                 std::optional<uint64_t> number, const Seeds& all) const {
  const SeedForm form{types, seeds.times.defined(), all.nodes.defined()};
  const std::vector<Tensor> inputs = inputs_of(form, seeds, all);
  if (active_tracer() == nullptr)
    return sample_now(form, inputs, number ? *number : random_counter()++);

  const auto feed = std::make_shared<NeighborFeed>(plan_, form, key_ + number.value_or(0));
  const std::vector<Tensor> outputs = active_tracer()->feed(feed, inputs, !number);
  DrawnBatch batch = sample_from(*feed, form, outputs);
  for (size_t i = 0; i < batch.graphs.size(); ++i) {
    if (!batch.graphs[i].bipartite()) remember_derived(batch.graphs[i], *feed, outputs, plan_, i);
  }
  return batch;
}

NeighborBatch Neighborhoods::sample(const Seeds& seeds, std::optional<uint64_t> number,
                                    const Seeds& all) const {
  const DrawnBatch batch =
      sample(std::vector<int>(seeds.partners.defined() ? 2 : 1), seeds, number, all);
  return {{batch.graphs[0], batch.nodes[0], batch.edges[0]},
          batch.seeds,
          batch.nodes_by_hop,
          batch.edges_by_hop,
          batch.partners,
          batch.trees[0]};
}

DrawnBatch Neighborhoods::sample_from(const NeighborFeed& feed, const SeedForm& form,
                                      const std::vector<Tensor>& outputs) const {
  DrawnBatch batch{outputs[NeighborFeed::kSeeds],
                   form.types.size() > 1 ? outputs[NeighborFeed::kPartners] : Tensor()};
  for (size_t type = 0, types = plan_.node_counts().size(); type < types; ++type) {
    const int first = feed.of_type(type).output;
    batch.nodes.push_back(outputs[first]);
    batch.trees.push_back(plan_.is_by_time ? outputs[first + NeighborFeed::kTrees] : Tensor());
  }
  for (size_t i = 0; i < plan_.relations.size(); ++i) {
    batch.graphs.push_back(graph_of(feed, outputs, plan_, i, Set::Sampled));
    batch.edges.push_back(outputs[feed.of_edges(i).output + NeighborFeed::kNumbers]);
  }
  return batch;
}

Neighborhoods::Spare Neighborhoods::memory_for(const NeighborFeed& feed, const SeedForm& form,
                                               const Shape& rows) const {
  Spare spare;
  {
    const std::scoped_lock lock(spares_mutex_);
    if (const auto found = std::ranges::find(spares_, form, &Spare::form); found != spares_.end()) {
      spare = std::move(*found);
      spares_.erase(found);
    }
  }
  if (std::ranges::equal(spare.rows, rows, std::greater_equal())) return spare;
  std::vector<bool> wanted(feed.outputs.size(), false);
  for (size_t i = 0; i < plan_.relations.size(); ++i)
    wanted[feed.of_edges(i).output + NeighborFeed::kNumbers] = true;
  spare.memory.reset();
  return {form, rows, feed.start(rows, wanted)};
}

DrawnBatch Neighborhoods::sample_now(const SeedForm& form, const std::vector<Tensor>& inputs,
                                     uint64_t number) const {
  Feed::Arguments arguments{.ordinal = number};
  Shape rows;
  for (const Tensor& input : inputs) {
    arguments.inputs.push_back(input.contiguous());
    rows.push_back(input.size(0));
  }
  const Tensor rows_on_device = tensor(rows).to(plan_.device());
  for (size_t i = 0; i < rows.size(); ++i)
    arguments.rows.push_back(address_as<int64_t>(rows_on_device) + i);
  const NeighborFeed feed(plan_, form, key_);
  Spare spare = memory_for(feed, form, rows);
  spare.memory->fill(arguments);

  const auto count = [&](int which) { return spare.memory->counts[which].item<int64_t>(); };
  std::vector<Tensor> outputs = spare.memory->outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Feed::Output& output = feed.outputs[i];
    if (!outputs[i].defined()) continue;
    outputs[i] = outputs[i].slice(0, 0, output.rows < 0 ? rows[0] : count(output.rows)).clone();
    outputs[i].impl().storage->read_only = output.leads > Feed::Leads::ToFirstLevel;
  }
  DrawnBatch batch = sample_from(feed, form, outputs);
  const auto added_at = [&](int first, int level) {
    return count(first + level) - (level > 0 ? count(first + level - 1) : 0);
  };
  for (int level = 0; level <= plan_.hops(); ++level)
    batch.nodes_by_hop.push_back(added_at(feed.of_type(0).count, level));
  for (int hop = 0; hop < plan_.hops(); ++hop)
    batch.edges_by_hop.push_back(added_at(feed.of_edges(0).count, hop));
  const std::scoped_lock lock(spares_mutex_);
  spares_.push_back(std::move(spare));
  return batch;
}

}  // namespace edgefuse::detail
