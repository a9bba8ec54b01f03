#pragma once

#include <algorithm>
#include <span>

#include <edgefuse/compile/jit/target.h>
#include <edgefuse/compile/loop/tile.h>

namespace edgefuse::detail {

/// One pointer that a kernel takes.
struct Parameter {
  std::vector<Value> holds;  ///< Two, if the kernel updates it in place.
  DType dtype = DType::Float32;
  bool constant = false;
  bool is_a_source = false;  ///< Only a later update, which waits for this kernel, may write it.
  bool written = false;
};

/// Padding that a GPU's kernel zeroes in a buffer that it writes: the rows from the count in one
/// parameter up to one of its numbers.
struct Tail {
  Value buffer = -1;
  size_t count = 0, capacity = 0;
  int64_t width = 0;
};

/// All that an emitter needs to know.
struct KernelSpec {
  std::string name;
  loop::Body body;  ///< For a tile kernel it has only the rows, and the largest index.
  std::optional<loop::Tile> tile;
  std::vector<Parameter> parameters;
  size_t numbers = 0;  ///< How many it takes after its pointers. A RandomKey's `size` names one.
  /// On a GPU, if its rows vary: the parameter that has their true count.
  std::optional<size_t> count;
  std::vector<Tail> tails;
  bool wide_indices = false;
  bool may_widen =
      false;  ///< Whether 32 bits will do for rows that vary, until they prove too many.

  bool fused = true;  ///< False if the user asked for it to stand alone.
  /// Whether it sweeps more data than the cache holds, so that what passes once should not stay.
  bool exceeds_cache = false;
  /// Whether it may start while earlier kernels still run, and must wait for them itself.
  bool starts_early = false;

  /// On a GPU: kernels that each block goes on with, on its own rows. See add_epilogues().
  std::vector<KernelSpec> epilogues;
  bool is_an_epilogue = false;

  /// Its own body, its epilogues', and those among its tile's phases.
  template <class Spec>
  static auto bodies_of(Spec& spec) {
    std::vector bodies{&spec.body};
    for (auto& epilogue : spec.epilogues) bodies.push_back(&epilogue.body);
    for (size_t i = 0; spec.tile && i < spec.tile->phases.size(); ++i) {
      if (auto* body = std::get_if<loop::Body>(&spec.tile->phases[i])) bodies.push_back(body);
    }
    return bodies;
  }
  /// A value that a tile kernel only holds has no parameter.
  bool is_in_memory(Value value) const {
    return std::ranges::any_of(parameters, [&](const Parameter& parameter) {
      return std::ranges::count(parameter.holds, value) > 0;
    });
  }
  /// Whether the compiler may move its accesses, which it would do across a wait or a barrier too.
  bool may_reorder(const Parameter& parameter) const {
    return parameter.constant || !(starts_early || is_an_epilogue || !epilogues.empty());
  }
};

struct Emitted {
  KernelSource source;
  Grid grid;
  std::vector<std::pair<Size, Grid>> varying;  ///< See Step.
};

/// Header-free C++. The entry point is (buffers and numbers, rows, row_blocks, block), and does one
/// block.
Emitted emit_cpp(const KernelSpec& spec);
Emitted emit_cpp_tile(const KernelSpec& spec);

/// Header-free CUDA, for one launch of independent kernels. The entry point takes the buffers of
/// each and of its epilogues in turn, then the numbers of each, then the row_blocks of each whose
/// rows vary.
Emitted emit_cuda(const std::string& name, std::span<const KernelSpec> parts);

}  // namespace edgefuse::detail
