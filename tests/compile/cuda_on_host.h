#pragma once

#include <edgefuse/compile/jit/target.h>

namespace edgefuse::testing {

/// Generates CUDA as for a GPU, and runs it on CPU tensors through cuda_shim.h.
detail::Target cuda_on_host();

}  // namespace edgefuse::testing
