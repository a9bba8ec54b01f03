#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Makes one segment softmax of e / gather(sum(e) + ε), where e = exp(s − gather(max(s))). Its
/// gradient takes fewer sweeps than that of the parts.
Dataflow recognise_softmax(const Dataflow& flow);

}  // namespace edgefuse::detail
