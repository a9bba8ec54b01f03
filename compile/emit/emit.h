#pragma once

#include <span>

#include <edgefuse/compile/jit/target.h>
#include <edgefuse/compile/loop/loop_ir.h>

namespace edgefuse::detail {

/// One pointer that a kernel takes.
struct Parameter {
  std::vector<Value> holds;  ///< Two, if the kernel updates it in place.
  DType dtype = DType::Float32;
  bool bf16 = false;
  bool constant = false;
  bool written = false;
};

/// All that an emitter needs to know.
struct KernelSpec {
  std::string name;
  loop::Body body;
  std::vector<Parameter> parameters;
  /// Whether its rows vary. The iteration space then has a likely count, and the last parameter the
  /// true one.
  bool counts_rows = false;
  bool may_be_large = false;  ///< Whether that count may be far above the one that is expected.
  bool fused = true;          ///< False if the user asked for it to stand alone.
  /// Whether it sweeps more data than the cache holds, so that what passes once should not stay.
  bool exceeds_cache = false;
  /// Whether it may start while earlier kernels still run, and must wait for them itself.
  bool starts_early = false;

  /// Whether the compiler may move its accesses, which it would do across such a wait too.
  bool may_reorder(const Parameter& parameter) const { return !starts_early || parameter.constant; }
};

struct Emitted {
  KernelSource source;
  Grid grid;
};

/// Header-free C++. The entry point is (buffers, rows, row_blocks, block), and does one block.
Emitted emit_cpp(const KernelSpec& spec);

/// Header-free CUDA. The entry point is (each buffer..., rows, row_blocks).
Emitted emit_cuda(const KernelSpec& spec);

/// One launch of several independent kernels, whose rows do not vary. It takes the buffers of each
/// in turn.
Emitted emit_cuda_horizontal(const std::string& name, std::span<const KernelSpec> parts);

}  // namespace edgefuse::detail
