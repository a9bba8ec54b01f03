#pragma once

#include <functional>
#include <set>

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Gives some readers of the `repeated` nodes a second copy of those, which no pass merges with the
/// first.
Dataflow compute_again(const Dataflow& flow, const std::set<Value>& repeated,
                       const std::function<bool(Value reader, Value input)>& reads_the_copy);

}  // namespace edgefuse::detail
