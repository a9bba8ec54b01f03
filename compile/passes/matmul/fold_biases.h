#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Has a matmul add the bias that follows it.
Dataflow fold_biases(const Dataflow& flow);

}  // namespace edgefuse::detail
