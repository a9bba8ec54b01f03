#pragma once

#include <edgefuse/compile/loop/loop_ir.h>
#include <edgefuse/compile/target.h>

namespace edgefuse::detail {

/// One pointer that a kernel takes.
struct Parameter {
  std::vector<Value> holds;  ///< Two, if the kernel updates it in place.
  DType dtype = DType::Float32;
  bool written = false;
};

/// All that an emitter needs to know.
struct KernelSpec {
  std::string name;
  loop::Body body;
  std::vector<Parameter> parameters;
  /// Whether its rows vary. The frame then has a likely count, and the last parameter the true one.
  bool counts_rows = false;
};

struct Emitted {
  KernelSource source;
  Grid grid;
};

/// Header-free C++. The entry point is (buffers, rows, row_blocks, block), and does one block.
Emitted emit_cpp(const KernelSpec& spec);

/// Header-free CUDA. The entry point is (each buffer..., rows, row_blocks).
Emitted emit_cuda(const KernelSpec& spec, const Target& target);

}  // namespace edgefuse::detail
