#pragma once

#include <edgefuse/compile/options.h>
#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

/// Runs one compiled dataflow. One thread at a time uses it.
class Runner {
 public:
  virtual ~Runner() = default;

  virtual const std::vector<Source>& sources() const = 0;
  /// The numbers of those for which run() needs a tensor.
  virtual const std::vector<int>& sources_used() const = 0;

  /// `counts` has one for each domain, and gets those that the program counts itself, if it was
  /// asked to report them or a result needs them. The results own their memory: a later call reuses
  /// it only once they have been released.
  virtual std::vector<Tensor> run(std::vector<Tensor> sources, Counts& counts) = 0;

  /// Runs it so many times on the same sources, and gives the last results.
  virtual std::vector<Tensor> repeat(const std::vector<Tensor>& sources, Counts& counts,
                                     int64_t times) {
    for (; times > 1; --times) run(sources, counts);
    return run(sources, counts);
  }

  /// Null unless it runs generated kernels.
  virtual const Program* program() const { return nullptr; }
  virtual int64_t captures_made() const = 0;
  /// Adds to the parts of a report that describe the plan of the latest call.
  virtual void describe(CompileReport& report) const = 0;
  virtual std::string explain() const = 0;
};

/// Keeps a memory plan and captures for each bucket of capacities that the calls have needed.
std::unique_ptr<Runner> program_runner(Program program, Mode mode, bool reports_counts = false);

/// Calls an eager kernel for each node.
std::unique_ptr<Runner> replay_runner(Dataflow flow);

}  // namespace edgefuse::detail
