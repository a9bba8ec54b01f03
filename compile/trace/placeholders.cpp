#include <algorithm>

#include <edgefuse/compile/trace/placeholders.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

using Role = Source::Role;

// Nodes if there is a graph, since its edges are many even if it is small.
int64_t most_rows(const std::vector<Argument>& arguments) {
  int64_t nodes = 0, rows = 0;
  for (const Argument& argument : arguments) {
    const Shape sizes = varying_sizes(argument);
    if (sizes.size() == 1) rows = std::max(rows, sizes[0]);
    if (sizes.size() > 1) nodes = std::max({nodes, sizes[0], sizes[1]});
  }
  return nodes > 0 ? nodes : rows;
}

}  // namespace

TracedSize Placeholders::size_for(int64_t now, bool varies, Device device, bool is_of_a_graph) {
  if (!varies) return {now, ""};
  TracedSize traced = domains_.given(now, device, is_of_a_graph);
  if (!traced.size.varies()) fixed_counts_.try_emplace(now, traced.reason);
  return traced;
}

std::vector<Argument> Placeholders::for_arguments(const std::vector<Argument>& arguments,
                                                  const std::vector<Variation>& variations) {
  domains_.set_scale(most_rows(arguments));
  std::vector<Argument> placeholders = arguments;
  signature_.arguments.resize(arguments.size());
  // Graphs go first, so that their domains are the ones that tensors come to share.
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto* graph = std::get_if<Graph>(&arguments[i]);
    if (graph == nullptr) continue;
    if (variations[i] == Variation::None) {
      signature_.arguments[i] = *graph;
    } else {
      signature_.arguments[i] = graphs_.size();
      placeholders[i] =
          add_graph({.argument = i}, {*graph, {}}, variations[i] == Variation::Size).graph;
    }
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto* tensor = std::get_if<Tensor>(&arguments[i]);
    if (tensor != nullptr && tensor->defined())
      placeholders[i] = add_tensor(*tensor, i, variations[i] == Variation::Size);
  }
  return placeholders;
}

Tensor Placeholders::add_tensor(const Tensor& now, size_t position, bool size_varies) {
  address(now);  // Rejects a tensor of another trace.
  auto kind = Signature::TensorKind::of(now);
  if (const auto& names = options_.named_sizes) {
    if (position < names->size()) name_sizes(kind, (*names)[position]);
  } else if (now.dim() > 0) {
    const int64_t dim = dim_that_may_vary(now);
    const auto [size, reason] = size_for(now.size(dim), size_varies, now.device(), false);
    kind.type.shape[dim] = size;
    kind.reasons.resize(now.dim());
    kind.reasons[dim] = reason;
  }
  signature_.arguments[position] = kind;
  return builder_.handle(
      builder_.add_source({Role::Passed, static_cast<int>(position)}, kind.type));
}

void Placeholders::name_sizes(Signature::TensorKind& kind, const std::vector<std::string>& names) {
  Dims& shape = kind.type.shape;
  if (names.size() > shape.size())
    fail("named_sizes: {} names are given for an argument of shape {}", names.size(),
         to_string(shape));
  kind.reasons.resize(shape.size());
  for (size_t dim = 0; dim < names.size(); ++dim) {
    if (names[dim].empty()) continue;
    const int64_t now = shape[dim].fixed();
    TracedSize traced;
    if (const auto known = named_.find(names[dim]); known == named_.end()) {
      traced = size_for(now, true, kind.type.device, false);
      named_[names[dim]] = traced.size;
    } else if (known->second.now() == now) {
      traced = {known->second, fmt::format("it is named '{}', as an earlier one is", names[dim])};
    } else {
      fail("named_sizes: '{}' is both {} and {}", names[dim], to_string(known->second), now);
    }
    shape[dim] = traced.size;
    kind.reasons[dim] = traced.reason;
  }
}

Edges Placeholders::add_graph(Signature::GraphKind kind, const Edges& now, bool size_varies) {
  kind.device = now.graph.device();
  kind.bipartite = now.graph.bipartite();
  TracedSize traced_size;
  for (const int64_t count : sizes_of(now.graph)) {
    if (kind.bipartite || kind.sizes.size() != 1)
      traced_size = size_for(count, size_varies, kind.device, true);
    kind.sizes.push_back(traced_size.size);
    kind.reasons.push_back(traced_size.reason);
  }
  const auto input = [&](Role role, const TensorType& type, std::optional<Size> nodes = {}) {
    return builder_.handle(builder_.add_source(
        {.role = role, .position = static_cast<int>(graphs_.size()), .nodes = std::move(nodes)},
        type));
  };
  const TensorType index{{kind.sizes[2]}, DType::Int32, kind.device};
  const Tensor from = input(Role::GraphSources, index, kind.sizes[0]);
  Edges traced{
      Unchecked::graph(from, kind.sizes[0], input(Role::GraphTargets, index, kind.sizes[1]),
                       kind.sizes[1], kind.bipartite),
      {}};
  kind.values = Signature::TensorKind::of(now.values);
  if (kind.values.defined) {
    kind.values.type.shape.front() = kind.sizes[2];
    traced.values = input(Role::GraphValues, kind.values.type);
  }
  signature_.graphs.push_back(std::move(kind));
  graphs_.push_back({traced.graph, now.graph, size_varies});
  return traced;
}

bool Placeholders::made(const Graph& graph) const {
  return std::ranges::any_of(
      graphs_, [&](const TracedGraph& own) { return own.placeholder_graph.is(graph); });
}

Edges Placeholders::for_derived(const Graph& placeholder_graph, const std::string& key,
                                const Derivation& derivation) {
  if (!made(placeholder_graph)) {
    domains_.try_deriving_outside();
    fail(
        "'{}' cannot be derived from a graph built inside a compiled function: build the graph "
        "outside, and pass it in",
        key);
  }
  size_t parent = 0;
  while (!graphs_[parent].placeholder_graph.is(placeholder_graph)) ++parent;
  return add_graph({signature_.graphs[parent].argument, parent, key, derivation},
                   Unchecked::derive(graphs_[parent].now, key, derivation),
                   graphs_[parent].size_varies);
}

std::vector<Tensor> Placeholders::for_feed(TracedFeed fed) {
  Dataflow& flow = builder_.flow;
  const TensorType first_input = fed.inputs.front().second;
  Shape input_rows;
  for (const auto& [source, type] : fed.inputs) input_rows.push_back(type.shape.rows().expected());
  fed.first_count = static_cast<int>(flow.sources.size());
  for (const int64_t capacity : fed.feed->capacities(input_rows)) {
    fed.counts.push_back(domains_.fed(capacity, first_input.device));
    flow.sources.push_back({Role::Fed});
  }
  fed.first_output = static_cast<int>(flow.sources.size());
  std::vector<Tensor> outputs;
  for (const Feed::Output& output : fed.feed->outputs) {
    const Size rows = output.rows < 0 ? first_input.shape.rows() : fed.counts[output.rows];
    outputs.push_back(builder_.handle(
        builder_.add_source({Role::Fed}, {{rows}, DType::Int32, first_input.device})));
  }
  flow.feeds.push_back(std::move(fed));
  return outputs;
}

Signature Placeholders::signature() const {
  Signature complete = signature_;
  complete.domains = builder_.flow.domains.size();
  complete.not_zero = domains_.not_zero();
  return complete;
}

}  // namespace edgefuse::detail
