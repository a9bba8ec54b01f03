#pragma once

#include <deque>
#include <map>
#include <set>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/trace/placeholders.h>
#include <edgefuse/compile/trace/trace.h>
#include <edgefuse/core/error.h>

namespace edgefuse::detail {

/// Turns a function's ops and side effects into a Trace. Values and writes are in
/// function_tracer.cpp, and all that concerns gradients is in traced_gradients.cpp.
class FunctionTracer final : public Tracer {
 public:
  FunctionTracer(const CompileOptions& options, Restrictions& restrictions);
  FunctionTracer(const FunctionTracer&) = delete;
  FunctionTracer& operator=(const FunctionTracer&) = delete;
  /// Puts back the training flags, unless run() has handed its trace over.
  ~FunctionTracer() override;

  /// May throw TraceAgain.
  Trace run(const Body& body, const std::vector<Argument>& arguments,
            const std::vector<Variation>& variations);

  /// Throws a longer error, if this one names a size that has no count to print.
  void explain_domains_in(const Error& error) const;
  std::weak_ptr<const void> handles_alive() const { return builder_.handles_alive(); }

  Tensor record(const Call& call, const TensorType& result) override;
  void assign(const Tensor& target, const Tensor& value) override;
  void flag_read(const std::shared_ptr<bool>& flag) override;
  void flag_written(const std::shared_ptr<bool>& flag) override;
  std::string enter_module(const std::string& name) override;
  Tensor recomputed(const std::function<Tensor()>& function) override;
  void read(const Size& size) override;
  void equate(const Size& a, const Size& b) override { domains_.equate(a, b); }
  void assume_not_zero(const Size& size) override { domains_.assume_not_zero(size); }
  Size counted_rows(const Size& bound, Device device) override {
    return domains_.counted(bound, device);
  }
  Tensor selection(const Tensor& mask, const std::function<Tensor()>& select) override;
  bool derives_outside(const Graph& graph) const override;
  Edges derive(const Graph& graph, const std::string& key, const Derivation& derivation) override;
  std::vector<Tensor> feed(const std::shared_ptr<const Feed>& feed, const Inputs& inputs,
                           bool draws) override;

  void make_variable(const Tensor& tensor) override;
  std::vector<Tensor> leaves_of(const Tensor& output) override;
  std::vector<Tensor> gradients(const Tensor& output, const std::vector<Tensor>& inputs,
                                bool create_graph) override;
  Tensor grad_of(const Tensor& tensor) override;
  void set_grad(const Tensor& tensor, const Tensor& gradient) override;

 private:
  /// A tensor that may have a gradient, and all that the function has done with that.
  struct Leaf {
    Tensor handle;                 ///< As the function knows it.
    Tensor outside;                ///< As the caller knows it; undefined if the function made it.
    int source = -1;               ///< Likewise.
    std::vector<Value> variables;  ///< One for each of its contents that the function has read.
    Tensor grad;
    bool grad_known = false;
    bool grad_changed = false;
  };

  Trace finish(const std::vector<Tensor>& returned);
  Value value_of(const Tensor& tensor);
  /// The input node of a tensor that the function closes over.
  Value closure_input(const Tensor& tensor);
  Value latest(Value value) const;
  Value random_counter(Device device);
  void note_device(Device device);
  void finish_updates();

  Leaf& leaf_for(const Tensor& tensor);
  Value variable_of(Leaf& leaf, Value contents);
  std::vector<bool> history_of(const std::vector<Value>& outputs) const;
  std::vector<size_t> leaves_reached(const std::vector<Value>& outputs) const;
  std::vector<Tensor> add_gradient(const std::vector<Value>& outputs,
                                   const std::vector<Value>& seeds,
                                   const std::vector<std::vector<Value>>& variables);
  void finish_gradient_effects();
  void note_independence(Value output, const std::vector<Tensor>& inputs);
  void spend_history(Value output, const std::vector<std::vector<Value>>& variables);
  /// The leaves outside that these results were computed from.
  std::vector<const Leaf*> outside_leaves(const std::vector<int>& results) const;
  void add_backward_pass(const std::vector<int>& results);
  void keep_differentiable(const std::vector<Tensor>& returned);

  const CompileOptions& options_;
  std::set<std::string> unfused_seen_;
  Builder builder_;
  RowDomains domains_;
  Placeholders placeholders_{builder_, domains_, options_};
  Dataflow& flow_ = builder_.flow;
  Trace trace_;
  bool device_known_ = false;
  Value random_counter_ = -1;
  std::vector<Value> closure_inputs_;
  std::map<Value, Value> overwritten_;  ///< From a tensor's first node to its latest contents.
  std::set<Value> superseded_;          ///< Every node whose tensor has since been written.
  std::deque<Leaf> leaves_;
  std::vector<Value> gradient_nodes_;
  std::set<Value> spent_;              ///< The nodes that a backward pass has gone through.
  std::map<Value, Value> selections_;  ///< By their masks.
};

}  // namespace edgefuse::detail
