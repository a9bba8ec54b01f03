#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Turns a batch of vector-matrix products, one for each edge, into a product and a sum. Those
/// fuse with what makes the matrices, which a library call would need in memory.
Dataflow expand_vector_matmuls(const Dataflow& flow);

}  // namespace edgefuse::detail
