#include <algorithm>
#include <set>

#include <edgefuse/compile/analysis/materialise.h>
#include <edgefuse/compile/analysis/on_edges.h>
#include <edgefuse/compile/analysis/stages.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

// Longer expressions are cut, so that a deep chain is not computed over and over.
constexpr size_t kMostInlinedOps = 256;
constexpr size_t kMostOpsInABroadcast = 2;

// Whether it reads the columns of a matrix, each many times, so that a copy with adjacent features
// pays.
bool gathers_columns(const Dataflow& flow, const Node& gather) {
  const Node& x = flow[strip_reshapes(flow, gather.inputs[0])];
  return x.is(prim::kTranspose) && x.numel().expected() < gather.numel().expected();
}

// Whether it follows from row numbers and counts alone, as the index of a slice or a join does.
bool is_positional(const Dataflow& flow, Value value) {
  const Node& node = flow[value];
  if (node.is_a_formula() || node.is(prim::kCount)) return true;
  return (node.kind() == Kind::Pointwise || is_view(node.kind())) &&
         std::ranges::all_of(node.inputs, [&](Value input) { return is_positional(flow, input); });
}

void mark_required(const Dataflow& flow, std::vector<bool>& materialised) {
  for (const Value root : flow.roots()) materialised[strip_reshapes(flow, root)] = true;
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    const bool over_rows = node.is(prim::kReduce) && node.attributes.dim == 0;
    if (node.kind() == Kind::Internal || node.is(prim::kCount) || node.kind() == Kind::Library ||
        node.is(prim::kSegment) || over_rows) {
      materialised[value] = true;
    }
    if (node.kind() == Kind::Library) {
      for (const Value input : node.inputs) materialised[strip_reshapes(flow, input)] = true;
    }
    const bool alone = node.origin.unfused && node.computes();
    if (alone || node.stored) materialised[value] = true;
    if (!alone && !node.is(prim::kGather)) continue;
    for (const Value input : node.inputs) {
      const Value root = strip_views(flow, input);
      if (!alone && input == node.inputs[1] && is_positional(flow, input)) continue;
      // A random number, like a fill, can be computed from its position alone.
      if (!flow[root].is_a_formula() && (alone || flow[root].kind() != Kind::Random))
        materialised[root] = true;
    }
    if (node.is(prim::kGather) && gathers_columns(flow, node))
      materialised[strip_reshapes(flow, node.inputs[0])] = true;
  }
}

struct Usage {
  int users = 0;
  /// Some of the materialised values that are computed from it, directly or through others.
  std::set<Value> consumers;
  bool repeated_for_each_row = false;
  bool by_a_later_stage = false;
  int64_t widest_user = 0;
};

std::vector<Usage> usage_of(const Dataflow& flow, const std::vector<bool>& materialised) {
  constexpr size_t kMostCounted = 4;
  const std::vector<Stage> stages = stages_of(flow);
  std::vector<Usage> usage(flow.size());
  for (Value value = flow.size() - 1; value >= 0; --value) {
    const Node& node = flow[value];
    if (is_view(node.kind()) && !materialised[value]) continue;
    for (const Value input : std::set(node.inputs.begin(), node.inputs.end())) {
      const Value root = strip_views(flow, input);
      Usage& use = usage[root];
      if (!is_view(node.kind())) ++use.users;
      if (node.kind() == Kind::Pointwise) use.widest_user = std::max(use.widest_user, node.width());
      use.by_a_later_stage |= stages[root] < stages[value];
      use.repeated_for_each_row |= node.kind() == Kind::Pointwise &&
                                   flow[root].numel().expected() < node.numel().expected() &&
                                   flow[root].rows() != node.rows();
      for (const Value consumer : materialised[value] ? std::set{value} : usage[value].consumers) {
        if (use.consumers.size() < kMostCounted) use.consumers.insert(consumer);
      }
    }
  }
  return usage;
}

// Whether a value on edges sums up so many channels that it is small beside the nodes' features.
// Keeping it then spares whole sweeps over those. A larger one would crowd them out of the cache.
bool condenses_features(const Dataflow& flow, const Node& node, const Expression& expression) {
  constexpr int64_t kLeastRatio = 16;
  int64_t terms = 0;
  for (const Value op : expression.ops) {
    if (flow[op].is(prim::kReduce)) terms = std::max(terms, flow[flow[op].inputs[0]].width());
  }
  return std::ranges::any_of(expression.reads, [&](Value read) {
    const int64_t nodes = flow[read].rows().expected();
    return nodes < node.rows().expected() &&
           std::min(nodes * terms, flow[read].numel().expected()) >=
               kLeastRatio * node.numel().expected();
  });
}

// The cost model for edges, in elements moved. Each consumer streams all that the value is computed
// from, or else one kernel does so, writes it, and each consumer reads that. What is gathered comes
// from the cache, and counts for nothing.
bool moves_less_if_stored(const Dataflow& flow, const Node& node, const Expression& expression,
                          const Usage& usage) {
  // Of a wider tensor it reads only a slice.
  int64_t widest = 0, streamed = 0;
  for (const Value op : expression.ops) widest = std::max(widest, flow[op].width());
  for (const Value read : expression.reads) {
    if (flow[read].rows() == node.rows() && is_floating(flow[read].type.dtype))
      streamed += std::min(flow[read].width(), widest);
  }
  const auto consumers = std::ssize(usage.consumers);
  // Along a chain, the place to cut is where it forks or shrinks.
  return (usage.users > 1 || node.is(prim::kReduce)) && consumers > 1 && streamed > node.width() &&
         (consumers - 1) * streamed >= (consumers + 1) * node.width();
}

// Whether it scales many features, and takes a loop of its own, as an edge's length does. Each
// thread that holds a few of those features would repeat that loop.
bool is_a_costly_factor(const Dataflow& flow, const Node& node, const Expression& expression,
                        const Usage& usage) {
  constexpr int64_t kLeastRatio = 16;
  return usage.widest_user >= kLeastRatio * node.width() &&
         std::ranges::any_of(expression.ops, [&](Value op) {
           return flow[op].is(prim::kReduce) &&
                  flow[flow[op].inputs[0]].width() < usage.widest_user;
         });
}

bool is_worth_storing(const Dataflow& flow, const Node& node, const Expression& expression,
                      const Usage& usage) {
  const auto large_reads = std::ranges::count_if(expression.reads, [&](Value read) {
    return flow[read].numel().expected() >= node.numel().expected();
  });
  // Each element of a concatenation computes all its parts.
  const bool joins_many = node.is(prim::kConcat) && node.inputs.size() > 2 &&
                          expression.ops.size() > node.inputs.size();
  return node.is(prim::kReduce) || (usage.users > 1 && (joins_many || large_reads > 1)) ||
         (usage.repeated_for_each_row && !expression.reads.empty() &&
          expression.ops.size() > kMostOpsInABroadcast);
}

// Such as a GCN's edge weights, which are then computed once for each graph.
bool is_worth_keeping_for_later(const Dataflow& flow, const Expression& expression,
                                const Usage& usage) {
  const auto is_a_vector = [&](Value read) { return flow[read].rows() != 1; };
  return usage.by_a_later_stage && std::ranges::count_if(expression.reads, is_a_vector) > 1;
}

}  // namespace

Expression expression_of(const Dataflow& flow, const std::vector<bool>& materialised, Value value) {
  Expression expression;
  std::set<Value> seen;
  for (std::vector<Value> pending{value}; !pending.empty();) {
    const Node& node = flow[pending.back()];
    if (node.computes()) expression.ops.push_back(pending.back());
    pending.pop_back();
    for (const Value input : node.inputs) {
      if (seen.insert(input).second)
        (materialised[input] ? expression.reads : pending).push_back(input);
    }
  }
  std::ranges::sort(expression.reads);
  return expression;
}

std::vector<bool> choose_materialised(const Dataflow& flow) {
  std::vector<bool> materialised(flow.size(), false);
  mark_required(flow, materialised);
  const std::vector<bool> edges = on_edges(flow);
  const std::vector<Usage> usage = usage_of(flow, materialised);
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    if (materialised[value] || !node.computes()) continue;
    const Expression expression = expression_of(flow, materialised, value);
    const Usage& use = usage[value];
    const bool worth_it =
        is_worth_keeping_for_later(flow, expression, use) ||
        (edges[value] ? moves_less_if_stored(flow, node, expression, use) ||
                            is_a_costly_factor(flow, node, expression, use) ||
                            (use.users > 1 && condenses_features(flow, node, expression))
                      : is_worth_storing(flow, node, expression, use));
    materialised[value] = worth_it || expression.ops.size() > kMostInlinedOps;
  }
  return materialised;
}

}  // namespace edgefuse::detail
