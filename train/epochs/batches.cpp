#include <edgefuse/core/creation.h>
#include <edgefuse/core/graph/edge_values.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/layers/edges/self_loops.h>
#include <edgefuse/layers/models/layer_options.h>
#include <edgefuse/layers/models/model_traits.h>
#include <edgefuse/layers/models/models.h>
#include <edgefuse/train/epochs/batches.h>

namespace edgefuse::detail {
namespace {

// A sampler's numbers need no check.
Tensor pick(const Tensor& values, const Tensor& rows) {
  return values.defined() ? apply(prim::kGather, {values, rows}) : Tensor();
}

bool is_built_in(const Module& model, Architecture architecture) {
  const auto* stack = dynamic_cast<const ConvStack*>(&model);
  return stack != nullptr && stack->architecture() == architecture;
}

Tensor joins_two_nodes(const Graph& graph) {
  return ne(graph.sources().index(), graph.targets().index());
}

}  // namespace

BatchSource::BatchSource(const Dataset& data, const Module& model)
    : has_both_ways(is_built_in(model, Architecture::LightGCN)) {
  if (data.is_timed()) {
    node_times = data.node_time;
    edges = std::make_shared<SortedEdges>(data.graph, Tensor(), data.edge_time, node_times);
    return;
  }
  const Tensor sources = data.graph.sources().index(), targets = data.graph.targets().index();
  const Graph graph =
      has_both_ways
          ? Graph(stack({cat({sources, targets}), cat({targets, sources})}), data.graph.num_nodes())
          : data.graph;
  edges = plan_for(graph, {}).relations.front().edges;
  if (!has_both_ways && !is_built_in(model, Architecture::GCN)) return;
  neighbours = graph.sum(joins_two_nodes(graph).to(DType::Int32)).to(data.x.dtype());
  if (has_both_ways) {
    gcn_adds_loops = false;
    gcn_scale = rsqrt(maximum(degree(graph.targets(), data.x.dtype()), 1));
    return;
  }
  const LayerOptions gcn =
      layer_options(Architecture::GCN, dynamic_cast<const ConvStack&>(model).options());
  gcn_adds_loops = gcn.add_self_loops;
  Tensor degree = gcn.normalize ? neighbours + 1 : full_like(neighbours, 1);
  if (gcn.normalize && (data.edge_weight.defined() || !gcn_adds_loops)) {
    Edges all{data.graph, data.edge_weight.defined()
                              ? data.edge_weight
                              : ones({data.graph.num_edges()}, like(neighbours))};
    if (gcn_adds_loops) all = add_remaining_self_loops(all);
    degree = all.graph.sum(all.values).to(data.x.dtype());
    require(degree >= 0, degree,
            "node {position} has the weighted degree {value}, but a GCN needs it to be 0 or more");
  }
  gcn_scale = where(degree > 0, 1 / sqrt(degree), 0);
}

// The latest edges are what tells of a payment, and they do not depend on chance.
SamplePlan BatchSource::plan(const std::vector<int64_t>& fanout) const {
  SamplePlan plan{.relations = {{edges, fanout}}};
  plan.is_by_time = plan.latest = node_times.defined();
  if (plan.is_by_time) plan.node_times[0] = node_times;
  return plan;
}

Tensor outputs_of(Module& model, const Batch& batch) {
  const OptionalEdgeValues of_the_data(batch.edges.values, batch.edge_attr);
  if (!batch.is_normalised)
    return model(batch.x, batch.edges.graph, batch.edges.values, batch.edge_attr);
  auto& stack = dynamic_cast<ConvStack&>(model);
  if (stack.architecture() == Architecture::LightGCN)
    return HopByHop::light_gcn(stack, batch.x, batch.edges);
  Tensor h = batch.x;
  for (int64_t layer = 0; layer < stack.num_layers(); ++layer)
    h = HopByHop::forward(stack, layer, h, batch.edges, batch.edge_attr);
  return h;
}

CompileOptions for_batches(CompileOptions options) {
  if (options.dynamic == Dynamic::Auto) options.dynamic = Dynamic::On;
  return options;
}

Batches::Batches(Dataset data, BatchSource source, const SamplePlan& plan, const Shape& most_seeds,
                 std::optional<uint64_t> number, bool of_pairs)
    : data_(std::move(data)), source_(std::move(source)), sampler_(plan, 0), number_(number) {
  if (source_.has_both_ways) data_.edge_weight = data_.edge_attr = {};
  if (data_.x.device() == data_.device()) return;
  brought_ = zeros({sampler_.most_nodes(most_seeds, of_pairs), data_.num_features()},
                   {data_.x.dtype(), data_.device()});
}

// It draws the batch that around() will, which costs far less than the copy.
void Batches::prepare(const Seeds& seeds, const Seeds& all_seeds) const {
  if (!brought_.defined()) return;
  const Tensor nodes = sampler_.sample(seeds, number_.value_or(random_counter()), all_seeds).nodes;
  const Tensor rows = pick(data_.x, nodes.to(data_.x.device()));
  backend(data_.device())
      .upload(address(brought_), address(rows), rows.numel() * size_of(rows.dtype()));
  brought_.impl().storage->note_write();
}

Batch Batches::around(const Seeds& seeds, const Seeds& all_seeds) const {
  const NeighborBatch batch = sampler_.sample(seeds, number_, all_seeds);
  const Tensor weights = pick(data_.edge_weight, batch.edges);
  return {.x = brought_.defined() ? pick(brought_, positions_along(batch.nodes, 0).to(DType::Int32))
                                  : pick(data_.x, batch.nodes),
          .edges =
              source_.gcn_scale.defined() ? gcn_edges(batch, weights) : Edges{batch.graph, weights},
          .edge_attr = pick(data_.edge_attr, batch.edges),
          .seeds = batch.seeds,
          .partners = batch.partners,
          .is_normalised = source_.gcn_scale.defined()};
}

Edges Batches::gcn_edges(const NeighborBatch& batch, const Tensor& weights) const {
  const Graph& graph = batch.graph;
  const Tensor joins = joins_two_nodes(graph);
  const Tensor drawn = graph.sum(joins.to(data_.x.dtype()));
  const Tensor stands_for =
      where(joins, graph.dst(pick(source_.neighbours, batch.nodes) / maximum(drawn, 1)), 1);
  const Edges scaled{graph, weights.defined() ? weights * stands_for : stands_for};
  const auto [looped, values] = source_.gcn_adds_loops ? add_remaining_self_loops(scaled) : scaled;
  const Tensor scale = pick(source_.gcn_scale, batch.nodes);
  return {looped, looped.src(scale) * values * looped.dst(scale)};
}

}  // namespace edgefuse::detail
