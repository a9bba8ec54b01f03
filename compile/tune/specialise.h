#pragma once

#include <functional>

#include <edgefuse/compile/fuse/launches.h>

namespace edgefuse::detail {

/// The call that a function is compiled in.
struct ExampleCall {
  std::function<Tensor(int source)> source;  ///< Undefined for what the call does not have yet.
  std::vector<int64_t> counts;
};

/// Makes the launches those of that one call, as far as it can: its counts take the place of
/// domains, and its indices become constants. They can then be timed as a constant graph's are.
void specialise(Dataflow& flow, Launches& launches, const ExampleCall& example);

}  // namespace edgefuse::detail
