#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Gives each segment reduction its relation's CSR as two more inputs: the one that a
/// constant relation keeps, or else ops that sort at each call.
Dataflow attach_csr(const Dataflow& flow);

}  // namespace edgefuse::detail
