#include <algorithm>
#include <atomic>
#include <map>
#include <set>
#include <unordered_set>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/autograd/tape.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/tracing/span.h>

namespace edgefuse::detail {
namespace {

using Edge = TapeNode::Edge;
using NodePtr = std::shared_ptr<TapeNode>;

// Names a tensor on the tape: an output of a node, or a leaf.
using Slot = std::pair<const void*, int>;

std::atomic<uint64_t> next_sequence = 0;

Edge edge_to(const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl();
  if (impl.producer) return {impl.producer, impl.producer_output, {}};
  return {nullptr, 0, impl.requires_grad ? tensor : Tensor()};
}

Slot slot_of(const Edge& edge) {
  if (edge.producer) return {edge.producer.get(), edge.output};
  return {edge.leaf.defined() ? &edge.leaf.impl() : nullptr, 0};
}

bool is_since(uint64_t first, const NodePtr& node) { return node && node->sequence >= first; }

// Without the nodes before the sequence number `first`.
std::vector<NodePtr> history_of(const Tensor& output, uint64_t first = 0) {
  std::vector<NodePtr> nodes;
  std::unordered_set<const TapeNode*> seen;
  if (is_since(first, output.impl().producer)) nodes.push_back(output.impl().producer);
  for (size_t next = 0; next < nodes.size(); ++next) {
    for (const Edge& edge : nodes[next]->edges) {
      if (is_since(first, edge.producer) && seen.insert(edge.producer.get()).second)
        nodes.push_back(edge.producer);
    }
  }
  std::ranges::sort(nodes, {}, &TapeNode::sequence);
  return nodes;
}

void check_usable(const TapeNode& node) {
  if (!node.backward) {
    fail(
        "backward: an earlier backward pass has freed what {} saved. Compute the result again, or "
        "use grad() with create_graph",
        node.name);
  }
  for (const auto& [storage, version] : node.watched_versions) {
    if (storage->version != version) {
      fail("backward: a tensor that {} needs for its gradient has been overwritten", node.name);
    }
  }
}

class ReverseSweep {
 public:
  ReverseSweep(const Tensor& output, const Tensor& seed, const std::vector<Tensor>& inputs,
               uint64_t first)
      : nodes_(history_of(output, first)) {
    // All constants share one slot, so to want one of them would be to want them all.
    for (const Tensor& input : inputs) {
      if (input.requires_grad()) wanted_[slot_of(edge_to(input))] = {};
    }
    for (const NodePtr& node : nodes_) {
      if (std::ranges::any_of(node->edges, [&](const Edge& edge) { return is_needed(edge); })) {
        check_usable(*node);
        leading_to_wanted_.insert(node.get());
      }
    }
    add(edge_to(output), seed);
  }

  void run(bool keep_history) {
    for (; !nodes_.empty(); nodes_.pop_back()) {
      const NodePtr& node = nodes_.back();
      if (!leading_to_wanted_.contains(node.get())) continue;
      propagate(node);
      if (keep_history) continue;
      node->backward = nullptr;
      node->watched_versions.clear();
    }
  }

  Tensor gradient(const Tensor& input) { return wanted_[slot_of(edge_to(input))]; }

 private:
  bool is_needed(const Edge& edge) const {
    return wanted_.contains(slot_of(edge)) || leading_to_wanted_.contains(edge.producer.get());
  }

  void add(const Edge& edge, const Tensor& gradient) {
    const Slot slot = slot_of(edge);
    Tensor& total = pending_[slot];
    total = total.defined() ? total + gradient : gradient;
    if (wanted_.contains(slot)) wanted_[slot] = total;
  }

  void propagate(const NodePtr& node) {
    std::vector<Tensor> grads(node->outputs);
    for (int output = 0; output < std::ssize(grads); ++output) {
      if (auto entry = pending_.extract({node.get(), output})) grads[output] = entry.mapped();
    }
    if (std::ranges::none_of(grads, &Tensor::defined)) return;
    Span span;
    if (profiling() && !node->module.empty()) {
      const std::string name = node->module + " (backward)";
      span.begin({EventKind::Module, name, name});
    }
    std::vector<bool> needed;
    needed.reserve(node->edges.size());
    for (const Edge& edge : node->edges) needed.push_back(is_needed(edge));
    const std::vector<Tensor> gradients = node->backward(node, grads, needed);
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (needed[i] && gradients[i].defined()) add(node->edges[i], gradients[i]);
    }
  }

  std::vector<NodePtr> nodes_;
  std::unordered_set<const TapeNode*> leading_to_wanted_;
  std::map<Slot, Tensor> pending_;
  std::map<Slot, Tensor> wanted_;
};

std::vector<Tensor> sweep_back(const Tensor& output, const Tensor& seed,
                               const std::vector<Tensor>& inputs, bool create_graph,
                               uint64_t first) {
  const GradMode mode(create_graph);
  ReverseSweep sweep(output, seed, inputs, first);
  sweep.run(create_graph);
  std::vector<Tensor> gradients;
  gradients.reserve(inputs.size());
  for (const Tensor& input : inputs) gradients.push_back(sweep.gradient(input));
  return gradients;
}

}  // namespace

// A long history would overflow the stack if each node destroyed its predecessors, so the
// outermost destructor does it for all.
TapeNode::~TapeNode() {
  using Remains = std::vector<std::pair<std::vector<Edge>, Rule>>;
  thread_local Remains* outermost = nullptr;
  if (outermost != nullptr) {
    outermost->emplace_back(std::move(edges), std::move(backward));
    return;
  }
  Remains remains;
  outermost = &remains;
  edges.clear();
  backward = nullptr;
  while (!remains.empty()) {
    const auto last = std::move(remains.back());
    remains.pop_back();
  }
  outermost = nullptr;
}

void TapeNode::watch(const std::vector<Tensor>& tensors) {
  for (const Tensor& tensor : tensors) {
    const auto& storage = tensor.impl().storage;
    if (storage) watched_versions.emplace_back(storage, storage->version);
  }
}

NodePtr record_node(std::string_view name, const std::vector<Tensor>& inputs,
                    const std::vector<Tensor>& outputs) {
  auto node = std::make_shared<TapeNode>();
  node->name = name;
  if (profiling()) node->module = profiled_module();
  node->sequence = next_sequence++;
  node->outputs = outputs.size();
  for (const Tensor& input : inputs) node->edges.push_back(edge_to(input));
  for (int i = 0; i < std::ssize(outputs); ++i) link_output(outputs[i], node, i);
  return node;
}

void link_output(const Tensor& tensor, const NodePtr& node, int output) {
  tensor.impl().requires_grad = true;
  tensor.impl().producer = node;
  tensor.impl().producer_output = output;
}

std::vector<Tensor> tape_leaves(const Tensor& output) {
  if (!output.impl().producer) return {output};
  std::vector<Tensor> leaves;
  std::unordered_set<const TensorImpl*> seen;
  for (const NodePtr& node : history_of(output)) {
    for (const Edge& edge : node->edges) {
      if (edge.leaf.defined() && seen.insert(&edge.leaf.impl()).second) leaves.push_back(edge.leaf);
    }
  }
  return leaves;
}

bool comes_from(const Tensor& tensor, const Tensor& origin) {
  const auto leads_to_it = [slot = slot_of(edge_to(origin))](const Edge& edge) {
    return slot_of(edge) == slot;
  };
  return leads_to_it(edge_to(tensor)) ||
         std::ranges::any_of(history_of(tensor), [&](const NodePtr& node) {
           return std::ranges::any_of(node->edges, leads_to_it);
         });
}

std::vector<Tensor> tape_gradients(const Tensor& output, const std::vector<Tensor>& inputs,
                                   bool create_graph) {
  const ProfileScope scope("backward");
  return sweep_back(output, ones(output.shape(), like(output)), inputs, create_graph, 0);
}

TapeSection::TapeSection() : first_(next_sequence) {}

bool TapeSection::made(const Tensor& tensor) const {
  return is_since(first_, tensor.impl().producer);
}

std::vector<Tensor> TapeSection::inputs_of(const Tensor& output) const {
  std::vector<Tensor> inputs;
  std::set<Slot> seen;
  for (const NodePtr& node : history_of(output, first_)) {
    for (const Edge& edge : node->edges) {
      if (is_since(first_, edge.producer) || !seen.insert(slot_of(edge)).second) continue;
      if (edge.leaf.defined()) inputs.push_back(edge.leaf);
      if (edge.producer)
        link_output(inputs.emplace_back(placeholder({})), edge.producer, edge.output);
    }
  }
  return inputs;
}

std::vector<Tensor> TapeSection::gradients(const Tensor& output, const Tensor& seed,
                                           const std::vector<Tensor>& inputs,
                                           bool create_graph) const {
  return sweep_back(output, seed, inputs, create_graph, first_);
}

}  // namespace edgefuse::detail
