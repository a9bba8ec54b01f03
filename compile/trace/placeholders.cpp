#include <algorithm>

#include <edgefuse/compile/trace/placeholders.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/tracing/symbolic_rows.h>

namespace edgefuse::detail {
namespace {

using Role = Source::Role;

// No sum or multiple of symbols is a symbol, so a size made from them is seen for what it is. Edges
// get the larger ones, as the compiler tells edges from nodes by their being more.
constexpr int64_t kFirstNodeSymbol = kLeastSymbol + 3;
constexpr int64_t kFirstEdgeSymbol = 700'000'001;
constexpr int64_t kSymbolSpacing = 1000;

// A schedule for a tiny first graph would suit no later one.
constexpr int64_t kLeastExpectedRows = 2048;

}  // namespace

int64_t Placeholders::new_symbol(Counts counts, int64_t expected, Device device) {
  std::vector<Symbol>& symbols = builder_.flow.symbols;
  const int64_t rows = (counts == Counts::Edges ? kFirstEdgeSymbol : kFirstNodeSymbol) +
                       kSymbolSpacing * std::ssize(symbols);
  std::vector<Source>& sources = builder_.flow.sources;
  sources.push_back({Role::RowCount, static_cast<int>(symbols.size())});
  symbols.push_back({rows, expected, static_cast<int>(sources.size()) - 1, device});
  return rows;
}

int64_t Placeholders::new_size(Counts counts, int64_t now, bool varies, Device device) {
  Size& size = sizes_.emplace_back(Size{counts, now, now});
  if (!varies || now == 0 || fixed_counts_.contains(now)) return now;
  // Edges are expected to grow with the first graph's nodes.
  const int64_t nodes = std::max<int64_t>(1, counts == Counts::Edges ? sizes_.front().now : now);
  return size.traced = new_symbol(counts, now * ceil_div(kLeastExpectedRows, nodes), device);
}

int64_t Placeholders::shared_size(Counts counts, int64_t now, bool varies, Device device) {
  const auto is_the_same = [&](const Size& known) {
    if (known.now != now) return false;
    if (counts == Counts::Nodes) return known.counts == Counts::Nodes;
    return known.counts != Counts::Rows || (varies && known.traced != now);
  };
  const auto known = std::ranges::find_if(sizes_, is_the_same);
  return known != sizes_.end() ? known->traced : new_size(counts, now, varies, device);
}

std::vector<Argument> Placeholders::for_arguments(const std::vector<Argument>& arguments,
                                                  const std::vector<Variation>& variations) {
  std::vector<Argument> placeholders = arguments;
  signature_.arguments.resize(arguments.size());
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
  Shape& shape = kind.type.shape;
  if (!shape.empty())
    shape.front() = shared_size(Counts::Rows, shape.front(), size_varies, now.device());
  signature_.arguments[position] = kind;
  return builder_.handle(
      builder_.add_source({Role::Passed, static_cast<int>(position)}, kind.type));
}

Edges Placeholders::add_graph(Signature::GraphKind kind, const Edges& now, bool size_varies) {
  kind.device = now.graph.device();
  kind.bipartite = now.graph.bipartite();
  const int64_t sources =
      shared_size(Counts::Nodes, now.graph.num_sources(), size_varies, kind.device);
  const int64_t targets =
      shared_size(Counts::Nodes, now.graph.num_targets(), size_varies, kind.device);
  // If edges are as many as nodes, a tensor's rows could be either, so this trace takes them for
  // one.
  const int64_t count = now.graph.num_edges();
  const bool ambiguous =
      !kind.parent && (count == now.graph.num_sources() || count == now.graph.num_targets());
  const int64_t edges = ambiguous ? shared_size(Counts::Nodes, count, size_varies, kind.device)
                                  : new_size(Counts::Edges, count, size_varies, kind.device);
  kind.sizes = {sources, targets, edges};
  const auto input = [&](Role role, const TensorType& type) {
    return builder_.handle(builder_.add_source({role, static_cast<int>(graphs_.size())}, type));
  };
  const TensorType index{{edges}, DType::Int32, kind.device};
  const Tensor from = input(Role::GraphSources, index);
  Edges traced{
      Unchecked::graph(from, sources, input(Role::GraphTargets, index), targets, kind.bipartite),
      {}};
  kind.values = Signature::TensorKind::of(now.values);
  if (kind.values.defined) {
    kind.values.type.shape.front() = edges;
    traced.values = input(Role::GraphValues, kind.values.type);
  }
  signature_.graphs.push_back(std::move(kind));
  graphs_.push_back({traced.graph, now.graph, size_varies});
  return traced;
}

Edges Placeholders::for_derived(const Graph& placeholder_graph, const std::string& key,
                                const Derivation& derivation) {
  const auto parent = std::ranges::find_if(graphs_, [&](const TracedGraph& graph) {
    return graph.placeholder_graph.is(placeholder_graph);
  });
  if (parent == graphs_.end()) {
    fail(
        "'{}' cannot be derived from a graph built inside a compiled function: build the graph "
        "outside, and pass it in",
        key);
  }
  const size_t number = parent - graphs_.begin();
  return add_graph({signature_.graphs[number].argument, number, key, derivation},
                   Unchecked::derive(parent->now, key, derivation), parent->size_varies);
}

std::vector<Tensor> Placeholders::for_feed(TracedFeed fed) {
  Dataflow& flow = builder_.flow;
  const TensorType first_input = fed.inputs.front().second;
  Shape input_rows;
  for (const auto& [source, type] : fed.inputs) input_rows.push_back(flow.expected(type.shape[0]));
  const std::vector<int>& of_nodes = fed.feed->nestings.front().levels;
  fed.first_symbol = static_cast<int>(flow.symbols.size());
  for (const int64_t capacity : fed.feed->capacities(input_rows)) {
    const bool counts_nodes = std::ranges::count(of_nodes, fed.symbols++) > 0;
    new_symbol(counts_nodes ? Counts::Nodes : Counts::Edges, capacity, first_input.device);
  }
  fed.first_output = static_cast<int>(flow.sources.size());
  std::vector<Tensor> outputs;
  for (const Feed::Output& output : fed.feed->outputs) {
    const int64_t rows =
        output.rows < 0 ? first_input.shape[0] : flow.symbols[fed.first_symbol + output.rows].rows;
    outputs.push_back(builder_.handle(
        builder_.add_source({Role::Fed}, {{rows}, DType::Int32, first_input.device})));
  }
  flow.feeds.push_back(std::move(fed));
  return outputs;
}

Signature Placeholders::signature() const {
  Signature complete = signature_;
  complete.symbols = builder_.flow.symbols;
  return complete;
}

void Placeholders::fix(int64_t rows, const std::string& reason) const {
  if (!builder_.flow.varies(rows)) return;
  const auto size = std::ranges::find(sizes_, rows, &Size::traced);
  if (size != sizes_.end()) throw RowsMustBeFixed{size->now, reason};
  fail("the size of what {} gives must vary in a compiled function, but {}",
       builder_.flow.feeds.back().feed->name, reason);
}

void Placeholders::check(const Call& call, const TensorType& result) const {
  if (!builder_.mixes_varying_rows(call, result)) return;
  const std::string reason =
      fmt::format("{} mixes those rows with one another or with features", call.op.name);
  for (size_t dim = 1; dim < result.shape.size(); ++dim) fix(result.shape[dim], reason);
  for (const Tensor& input : call.in) {
    if (input.dim() > 0) fix(input.size(0), reason);
  }
}

bool Placeholders::is_a_feature_size(int64_t count) const {
  return std::ranges::any_of(signature_.arguments, [&](const auto& argument) {
    const auto* kind = std::get_if<Signature::TensorKind>(&argument);
    return kind != nullptr && kind->type.shape.size() > 1 && kind->type.shape.back() == count;
  });
}

std::optional<int64_t> Placeholders::least_likely_to_vary() const {
  const auto likelihood = [&](const Size& size) {
    return std::pair{size.counts, !is_a_feature_size(size.now)};
  };
  const Size* least = nullptr;
  for (const Size& size : sizes_) {
    if (size.traced != size.now && (least == nullptr || likelihood(size) <= likelihood(*least)))
      least = &size;
  }
  return least != nullptr ? std::optional(least->now) : std::nullopt;
}

}  // namespace edgefuse::detail
