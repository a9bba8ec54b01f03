#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Settles the comparisons of indices whose range is known, and drops the checks that then cannot
/// fail. Code in PyTorch's style checks an index again after each step that only moves it.
Dataflow drop_proven_checks(const Dataflow& flow);

}  // namespace edgefuse::detail
