#pragma once

#include <edgefuse/compile/emit/emit.h>

namespace edgefuse::detail {

/// The text of run(buffers..., rows, row_blocks, block), and the blocks that call it.
struct DeviceFunction {
  std::string text;
  Grid grid;
};

/// After run() come epilogue0(buffers..., noted rows) and so on.
DeviceFunction print_cuda_rows(const KernelSpec& spec);

/// Each warpgroup takes 64 rows at a time through all phases, in the layout of a tensor core's
/// result: see cuda_tile_support.cuh. Only a partial dot makes a block's two wait for one another.
DeviceFunction print_cuda_tile(const KernelSpec& spec);

/// What tile kernels rely on, after cuda_support.cuh. They must all have one precision.
std::string cuda_tile_support(std::span<const KernelSpec> parts);

}  // namespace edgefuse::detail
