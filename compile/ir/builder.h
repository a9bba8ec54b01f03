#pragma once

#include <functional>
#include <memory>

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse::detail {

/// Appends nodes to a dataflow: directly, or, as this thread's recorder, through public ops.
class Builder : public Recorder {
 public:
  Builder();

  Dataflow flow;
  Origin origin;  ///< Of the nodes that are added from now on.

  Value add(Node node);
  Value add_source(Source source, TensorType type);
  /// The one input that reads `tensor`, which must never change.
  Value constant(const Tensor& tensor);
  Value full(TensorType type, double number);

  /// A tensor that stands for `value` in public ops.
  Tensor handle(Value value) const;
  Inputs handles(const std::vector<Value>& values) const;
  /// Expires once this builder and all its handles are gone.
  std::weak_ptr<const void> handles_alive() const { return handles_alive_; }
  bool made(const Tensor& tensor) const { return tensor.impl().trace == trace_; }
  /// The node of a handle, a literal or a read-only tensor.
  Value value_of(const Tensor& tensor);

  Tensor record(const Call& call, const TensorType& result) override;
  // Only a custom op's gradient can ask a pass for what these refuse.
  void read(const Size& size) override;
  Size counted_rows(const Size& bound, Device device) override;
  // The trace has settled these.
  void equate(const Size& /*a*/, const Size& /*b*/) override {}
  void assume_not_zero(const Size& /*size*/) override {}

 private:
  uint64_t trace_;
  std::shared_ptr<const void> handles_alive_ = std::make_shared<char>();
};

/// Gives the value that stands for a node, whose inputs have already been rewritten. It may use
/// public ops on handles. To keep the node, it returns builder.add(node).
using RewriteRule = std::function<Value(Builder& builder, Node node)>;

/// Applies `rule` to each node in order, and drops what is then dead.
Dataflow rewrite(const Dataflow& flow, const RewriteRule& rule);

/// Gives a handle on what an earlier value of the old dataflow has become.
struct Rebuilt {
  Builder& builder;
  const std::vector<Value>& renamed;

  Tensor operator()(Value old) const { return builder.handle(renamed[old]); }
};

/// Like rewrite(), for a rule that looks for patterns in the old dataflow. To keep a node, the rule
/// returns an undefined tensor.
Dataflow replace(const Dataflow& flow, const std::function<Tensor(Value, const Rebuilt&)>& rule);

}  // namespace edgefuse::detail
