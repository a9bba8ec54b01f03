#pragma once

#include <functional>
#include <string_view>

#include <edgefuse/core/tensor_impl.h>

namespace edgefuse::detail {

/// One step of an eager computation's history.
struct TapeNode {
  /// Where the gradient by an input goes: to the node that made it, to a leaf, or nowhere.
  struct Edge {
    std::shared_ptr<TapeNode> producer;
    int output = 0;
    Tensor leaf;
  };

  /// From the gradients by the outputs, some perhaps undefined, to those by the needed inputs.
  using Rule = std::function<std::vector<Tensor>(const std::shared_ptr<TapeNode>& self,
                                                 const std::vector<Tensor>& grads,
                                                 const std::vector<bool>& needed)>;

  TapeNode() = default;
  TapeNode(const TapeNode&) = delete;
  TapeNode& operator=(const TapeNode&) = delete;
  ~TapeNode();

  /// Makes it an error to run the rule after any of these has been overwritten.
  void watch(const std::vector<Tensor>& tensors);

  std::string_view name;
  std::string module;     ///< That made it, if a profiler was watching.
  uint64_t sequence = 0;  ///< Later nodes have larger numbers.
  size_t outputs = 0;
  std::vector<Edge> edges;
  Rule backward;  ///< Emptied, with the data that it holds, by a backward pass.
  std::vector<std::pair<std::shared_ptr<Storage>, uint64_t>> watched_versions;
};

/// Gives `outputs` a history. The caller then sets the node's rule.
std::shared_ptr<TapeNode> record_node(std::string_view name, const std::vector<Tensor>& inputs,
                                      const std::vector<Tensor>& outputs);

void link_output(const Tensor& tensor, const std::shared_ptr<TapeNode>& node, int output);

/// The leaves that `output` was computed from, in a repeatable order.
std::vector<Tensor> tape_leaves(const Tensor& output);
/// The same, whether this thread records the tape or a trace.
std::vector<Tensor> leaves_of(const Tensor& output);

/// Whether `tensor` is `origin`, or has it in its history.
bool comes_from(const Tensor& tensor, const Tensor& origin);

/// Runs the tape back from the scalar `output`. A gradient that nothing reached is undefined.
std::vector<Tensor> tape_gradients(const Tensor& output, const std::vector<Tensor>& inputs,
                                   bool create_graph);

/// The part of the tape that is recorded from its construction on.
class TapeSection {
 public:
  TapeSection();

  /// Whether an op of this section made `tensor`.
  bool made(const Tensor& tensor) const;
  /// Where the history of `output` leaves this section: leaves, and placeholders without data for
  /// the results of earlier ops.
  std::vector<Tensor> inputs_of(const Tensor& output) const;
  /// Runs this section alone back from `output`, whose gradient is `seed`.
  std::vector<Tensor> gradients(const Tensor& output, const Tensor& seed,
                                const std::vector<Tensor>& inputs, bool create_graph) const;

 private:
  uint64_t first_;  ///< The sequence number of its first node.
};

}  // namespace edgefuse::detail
