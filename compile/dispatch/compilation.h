#pragma once

#include <edgefuse/compile/pipeline/pipeline.h>

namespace edgefuse::detail {

/// A function, compiled for one kind of call. Calling it has the effects that the function has.
class Compilation {
 public:
  Compilation(Trace trace, const CompileOptions& options, Assumptions assumptions,
              const std::vector<Argument>& arguments);

  /// Checks all that the compilation took for granted about a call.
  std::variant<Binding, Mismatch> match(const std::vector<Argument>& arguments) const;
  /// Why it can serve no call any more, or "" if it can.
  std::string staleness() const;

  /// More than once only if can_repeat(), and if it still matches after a call. Gives the last
  /// results.
  std::vector<Tensor> call(Binding binding, int64_t times = 1);
  /// Whether a call needs nothing from the one before but what that wrote in place.
  bool can_repeat() const;

  /// Fills in the parts of a report that describe the plan of the latest call.
  void describe(CompileReport& report) const;
  const Trace& trace() const { return trace_; }
  const Assumptions& assumptions() const { return assumptions_; }
  /// The forward one, then any backward one for all results.
  std::vector<const Runner*> runners() const;

 private:
  Tensor source_tensor(const std::vector<Source>& sources, int source,
                       const Binding& binding) const;
  Tensor traced_source(int source, const Binding& binding) const;
  std::vector<Tensor> sources_for(const Runner& runner, const Binding& binding) const;
  std::string changed_state(const Binding& binding) const;
  void check_aliases(const Binding& binding) const;
  /// Completes the counts.
  std::vector<Tensor> run_forward(Binding& binding, int64_t times);
  std::shared_ptr<TapeNode> record_history(const History& history, const Binding& binding,
                                           const std::vector<Tensor>& results) const;
  void record_backward(const Binding& binding, const std::vector<Tensor>& stored,
                       const std::vector<Tensor>& results) const;

  Trace trace_;
  bool grad_enabled_;
  Precision precision_;
  Assumptions assumptions_;
  Runners runners_;  ///< The backward ones are shared with the tape, which may outlive this.

  /// The generator's counter on the device, which each run advances, and its value there.
  Tensor random_counter_;
  std::optional<uint64_t> counter_on_device_;
};

}  // namespace edgefuse::detail
