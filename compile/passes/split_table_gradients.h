#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Sums the gradient of a small table, such as an embedding of five kinds of bond, in two steps:
/// into several copies of each row, and then those. With one block for each row, most of a GPU
/// would idle.
Dataflow split_table_gradients(const Dataflow& flow);

}  // namespace edgefuse::detail
