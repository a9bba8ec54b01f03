#pragma once

#include <edgefuse/compile/passes/fold_constants.h>
#include <edgefuse/compile/program.h>
#include <edgefuse/compile/trace/trace.h>

namespace edgefuse::detail {

struct Programs {
  std::shared_ptr<const Program> forward;
  std::shared_ptr<const Program> backward;  ///< Only for a function that stays differentiable.
};

/// Runs every pass, in order. What they take as constant is added to `assumptions`.
Programs compile_trace(const Trace& trace, Assumptions& assumptions);

}  // namespace edgefuse::detail
