#include <algorithm>
#include <set>

#include <edgefuse/compile/analysis/materialise.h>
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
  return x.is(prim::kTranspose) && x.numel() < gather.numel();
}

void mark_required(const Dataflow& flow, std::vector<bool>& materialised) {
  for (const Value root : flow.roots()) materialised[strip_reshapes(flow, root)] = true;
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    const bool over_rows = node.is(prim::kReduce) && node.attributes.dim == 0;
    if (node.kind() == Kind::Internal || node.kind() == Kind::Library || node.is(prim::kSegment) ||
        over_rows) {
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
  bool repeated_for_each_row = false;
};

std::vector<Usage> usage_of(const Dataflow& flow) {
  std::vector<Usage> usage(flow.size());
  for (const Node& node : flow.nodes) {
    if (is_view(node.kind())) continue;
    for (const Value input : std::set(node.inputs.begin(), node.inputs.end())) {
      const Value root = strip_views(flow, input);
      ++usage[root].users;
      usage[root].repeated_for_each_row |= node.kind() == Kind::Pointwise &&
                                           flow[root].numel() < node.numel() &&
                                           flow[root].rows() != node.rows();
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
    if (flow[op].is(prim::kReduce))
      terms = std::max(terms, row_width(flow[flow[op].inputs[0]].type.shape));
  }
  return !flow.varies(node.rows()) && std::ranges::any_of(expression.reads, [&](Value read) {
    const int64_t nodes = flow[read].rows();
    return nodes < node.rows() &&
           std::min(nodes * terms, flow[read].numel()) >= kLeastRatio * node.numel();
  });
}

}  // namespace

std::set<int64_t> edge_counts(const Dataflow& flow) {
  std::set<int64_t> elements;
  std::set<int64_t> nodes;
  for (const Node& node : flow.nodes) {
    if (!node.is(prim::kGather) && !node.is(prim::kSegment)) continue;
    const int64_t from = flow[node.inputs[1]].rows();
    const int64_t to = node.is(prim::kGather) ? flow[node.inputs[0]].rows() : node.rows();
    elements.insert(from);
    if (from > to) nodes.insert(to);
  }
  std::erase_if(elements, [&](int64_t count) { return nodes.contains(count); });
  return elements;
}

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
  const std::set<int64_t> edges = edge_counts(flow);
  const std::vector<Usage> usage = usage_of(flow);
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    if (materialised[value] || !node.computes()) continue;
    const Expression expression = expression_of(flow, materialised, value);
    const auto large_reads = std::ranges::count_if(
        expression.reads, [&](Value read) { return flow[read].numel() >= node.numel(); });
    // Each element of a concatenation computes all its parts.
    const bool joins_many = node.is(prim::kConcat) && node.inputs.size() > 2 &&
                            expression.ops.size() > node.inputs.size();
    const bool cheaper_to_keep = node.is(prim::kReduce) || (usage[value].users > 1 && joins_many) ||
                                 (usage[value].users > 1 && large_reads > 1) ||
                                 (usage[value].repeated_for_each_row && !expression.reads.empty() &&
                                  expression.ops.size() > kMostOpsInABroadcast);
    const bool on_edges = !node.type.shape.empty() && edges.contains(node.rows());
    const bool worth_it = on_edges
                              ? usage[value].users > 1 && condenses_features(flow, node, expression)
                              : cheaper_to_keep;
    materialised[value] = worth_it || expression.ops.size() > kMostInlinedOps;
  }
  return materialised;
}

}  // namespace edgefuse::detail
