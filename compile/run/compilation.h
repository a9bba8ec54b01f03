#pragma once

#include <edgefuse/compile/passes/fold_constants.h>
#include <edgefuse/compile/run/context.h>
#include <edgefuse/compile/run/guards.h>

namespace edgefuse::detail {

/// A function, compiled for one kind of call. Calling it has the effects that the function has.
class Compilation {
 public:
  Compilation(const Body& body, const std::vector<Argument>& arguments,
              const CompileOptions& options, Assumptions assumptions);

  /// Why it cannot serve this call, or "" if it can.
  std::string mismatch(const std::vector<Argument>& arguments) const {
    return guards_.mismatch(trace_, arguments);
  }
  /// Why it can serve no call any more, or "" if it can.
  std::string staleness() const;
  const Assumptions& assumptions() const { return assumptions_; }

  std::vector<Tensor> call(const std::vector<Argument>& arguments);

  int64_t captures_made() const;
  /// Fills in the parts of a report that describe the plan.
  void describe(CompileReport& report) const;

 private:
  std::vector<Tensor> bind(const Program& program, const std::vector<Argument>& arguments) const;
  void check_aliases(const std::vector<Argument>& arguments) const;
  std::vector<Tensor> run_forward(const std::vector<Argument>& arguments);
  void record_backward(const std::vector<Argument>& arguments,
                       const std::vector<Tensor>& results) const;

  Guards guards_;
  Trace trace_;
  Assumptions assumptions_;
  std::shared_ptr<Context> forward_;
  std::shared_ptr<Context> backward_;  ///< Shared with the tape, which may outlive this.

  /// The generator's counter on the device, which each run advances, and its value there.
  Tensor random_counter_;
  std::optional<uint64_t> counter_on_device_;
};

}  // namespace edgefuse::detail
