#include <algorithm>
#include <map>
#include <mutex>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/graph.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {
namespace {

Edges run_derivation(const Graph& graph, const std::string& key,
                     const detail::Derivation& derivation, bool fusible) {
  auto* tracer = detail::active_tracer();
  if (tracer != nullptr && detail::is_traced(graph.targets().index())) {
    return fusible ? derivation(graph) : tracer->derive(graph, key, derivation);
  }
  const detail::TraceScope eagerly(nullptr);
  const NoGrad no_grad;
  Edges made = derivation(graph);
  if (made.values.defined() && !same_rows(made.values, made.graph.targets().index())) {
    fail("derive: '{}' gave {} edges, but values of shape {}", key, made.graph.num_edges(),
         to_string(detail::dims_of(made.values)));
  }
  // Every later call shares them. They are copied, as they may be a tensor that was passed in.
  if (made.values.defined()) {
    made.values = made.values.clone();
    made.values.impl().storage->read_only = true;
  }
  return made;
}

}  // namespace

struct Graph::State {
  State(Relation from, Relation to, bool two_sets)
      : sources(std::move(from)), targets(std::move(to)), bipartite(two_sets) {}

  Relation sources;
  Relation targets;
  bool bipartite;
  struct Derived {
    std::optional<Graph> graph;  ///< None if it is this one, which must not own itself.
    Tensor values;
  };
  std::map<std::string, Derived> derived;
  std::recursive_mutex derived_mutex;  // One derivation may use another.
};

// A trace on a GPU would otherwise record ops on the CPU, whenever a container makes a default.
Graph::Graph() {
  const detail::TraceScope eagerly(nullptr);
  *this = Graph(edgefuse::empty({2, 0}, {.dtype = DType::Int64}), 0);
}

Graph::Graph(const Tensor& edge_index, const Size& num_nodes)
    : Graph(edge_index, num_nodes, num_nodes, false) {}

Graph::Graph(const Tensor& edge_index, const Size& num_sources, const Size& num_targets)
    : Graph(edge_index, num_sources, num_targets, true) {}

Graph::Graph(const Tensor& edge_index, const Size& num_sources, const Size& num_targets,
             bool bipartite) {
  if (edge_index.dim() != 2 || edge_index.size(0) != 2 || !is_integer(edge_index.dtype())) {
    fail("Graph: edge_index must be [2, edges] of integers, not {}",
         to_string(detail::type_of(edge_index)));
  }
  Relation from(edge_index.select(0, 0), num_sources, "Graph: the source of edge {position}");
  Relation to(edge_index.select(0, 1), num_targets, "Graph: the target of edge {position}");
  // A graph with masked endpoints must not outlive its error.
  if (detail::active_tracer() == nullptr) edge_index.device().synchronize();
  state_ = std::make_shared<State>(std::move(from), std::move(to), bipartite);
}

Graph::Graph(Relation sources, Relation targets, bool bipartite)
    : state_(std::make_shared<State>(std::move(sources), std::move(targets), bipartite)) {}

Graph detail::Unchecked::graph(const Tensor& sources, const Size& num_sources,
                               const Tensor& targets, const Size& num_targets, bool bipartite) {
  const auto unchecked = [](const Tensor& index, const Size& segments) {
    Relation relation;
    relation.index_ = index;
    relation.segments_ = segments;
    return relation;
  };
  return {unchecked(sources, num_sources), unchecked(targets, num_targets), bipartite};
}

Edges detail::Unchecked::derive(const Graph& graph, const std::string& key,
                                const Derivation& derivation) {
  return graph.derived(key, derivation, false);
}

void detail::Unchecked::remember(const Graph& graph, const std::string& key, const Edges& derived) {
  graph.state_->derived[key] = {
      derived.graph.is(graph) ? std::nullopt : std::optional(derived.graph), derived.values};
}

int64_t Graph::num_nodes() const {
  if (bipartite()) {
    fail("num_nodes: this graph is bipartite, with {} sources and {} targets", num_sources(),
         num_targets());
  }
  return num_targets();
}

int64_t Graph::num_sources() const { return sources().segments(); }
int64_t Graph::num_targets() const { return targets().segments(); }
int64_t Graph::num_edges() const { return targets().elements(); }
bool Graph::empty() const { return detail::is_zero(detail::rows_of(targets().index())); }
bool Graph::bipartite() const { return state_->bipartite; }
Device Graph::device() const { return targets().index().device(); }
const Relation& Graph::sources() const { return state_->sources; }
const Relation& Graph::targets() const { return state_->targets; }

Tensor Graph::edge_index() const {
  return stack({sources().index(), targets().index()}).to(DType::Int64);
}

Graph Graph::to(Device device) const {
  if (device == this->device()) return *this;
  const Tensor endpoints = stack({sources().index(), targets().index()});
  return {endpoints.to(device), num_sources(), num_targets(), bipartite()};
}

Tensor Graph::src(const Tensor& x) const { return gather(x, sources()); }
Tensor Graph::dst(const Tensor& x) const { return gather(x, targets()); }
Tensor Graph::sum(const Tensor& messages) const { return segment_sum(messages, targets()); }
Tensor Graph::mean(const Tensor& messages) const { return segment_mean(messages, targets()); }
Tensor Graph::max(const Tensor& messages) const { return segment_max(messages, targets()); }
Tensor Graph::min(const Tensor& messages) const { return segment_min(messages, targets()); }
Tensor Graph::softmax(const Tensor& scores) const { return segment_softmax(scores, targets()); }

Tensor Graph::reduce(const Tensor& messages, Aggregation aggregation) const {
  return detail::segment_aggregate(messages, targets(), aggregation);
}

Tensor Graph::aggregate(const Tensor& x, const Tensor& weight) const {
  if (x.dim() == 0 || !sources().has_a_row_for_each_segment(x) || !is_floating(x.dtype())) {
    fail(
        "aggregate: the graph has {} source nodes, and needs a floating-point row for each, not {}",
        to_string(sources().segment_rows()), to_string(detail::type_of(x)));
  }
  const Size edges = detail::rows_of(targets().index());
  const Tensor weights = weight.defined() ? weight : detail::filled({edges}, 1, like(x));
  const bool by_head = weights.dim() == 2 && x.dim() == 3;
  const int64_t heads = by_head ? x.size(1) : 1;
  const detail::Dims& shape = detail::dims_of(x);
  if (!detail::same_shape(detail::dims_of(weights),
                          by_head ? detail::Dims{edges, heads} : detail::Dims{edges})) {
    fail("aggregate: for {} edges and values of shape {}, the weights cannot be {}",
         to_string(edges), to_string(shape), to_string(detail::dims_of(weights)));
  }
  const DType dtype = promote_types(x.dtype(), weights.dtype());
  const int64_t channels = by_head ? x.size(2) : shape.width();
  const detail::Inputs inputs{detail::reshaped(x.to(dtype), {shape.rows(), heads, channels}),
                              detail::reshaped(weights.to(dtype), {edges, heads}),
                              sources().index(), targets().index()};
  const Size& rows = targets().segment_rows();
  return detail::reshaped(detail::apply(detail::prim::kAggregate, inputs, {.segments = rows}),
                          shape.with_rows(rows));
}

Edges Graph::derived(const std::string& key, const std::function<Edges(const Graph&)>& derivation,
                     bool fusible) const {
  const std::scoped_lock lock(state_->derived_mutex);
  auto entry = state_->derived.find(key);
  if (entry == state_->derived.end()) {
    detail::Unchecked::remember(*this, key, run_derivation(*this, key, derivation, fusible));
    entry = state_->derived.find(key);
  }
  return {entry->second.graph.value_or(*this), entry->second.values};
}

}  // namespace edgefuse
