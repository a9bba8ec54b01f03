#pragma once

#include <edgefuse/compile/ir/assumptions.h>
#include <edgefuse/compile/run/runner.h>
#include <edgefuse/compile/trace/trace.h>
#include <edgefuse/compile/tune/specialise.h>

namespace edgefuse::detail {

struct Runners {
  std::shared_ptr<Runner> forward;
  std::vector<std::shared_ptr<Runner>> backward;  ///< For each of the trace's backward passes.
  bool pruned = false;
  bool sparse_features = false;
};

/// Runs every pass, in order. What they take as constant is added to `assumptions`. Autotuning
/// needs the example.
Runners compile_trace(const Trace& trace, const CompileOptions& options, Assumptions& assumptions,
                      const ExampleCall& example = {});

}  // namespace edgefuse::detail
