#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <edgefuse/core/shape.h>

namespace edgefuse {

/// How a compiled function runs. All modes agree to within rounding.
enum class Mode : uint8_t {
  Eager,     ///< Calls the function as it is.
  Fused,     ///< Launches fused kernels one by one.
  Captured,  ///< Replays them as one CUDA graph. On the CPU it is the same as Fused.
  /// Captured, after timing several schedules for each kernel. The choices are kept on disk.
  Autotuned,
  AutotunedFused,  ///< The same choices, launched one by one.
};

/// "eager", "fused", "captured" or "autotuned"; or torch.compile's names for the last four:
/// "default", "reduce-overhead", "max-autotune" and "max-autotune-no-cudagraphs". Throws for any
/// other name.
Mode mode_named(std::string_view name);
/// A name that mode_named() reads back.
std::string to_string(Mode mode);

/// Whether one compilation serves arguments with any number of rows, nodes and edges.
enum class Dynamic : uint8_t {
  Off,   ///< A compilation for each size.
  On,    ///< One for all sizes.
  Auto,  ///< Off until a size changes, and from then on On for that argument.
};

/// When a constant matrix with many zeros, such as word counts, enters matmuls as a sparse one.
enum class SparseFeatures : uint8_t {
  Off,
  On,    ///< Wherever it can.
  Auto,  ///< Where that is faster.
};

/// What runs a trace: a switch for finding faults.
enum class CompileBackend : uint8_t {
  Generated,  ///< Fused, generated kernels.
  /// The traced ops, one by one with eager kernels. A fault that stays is in tracing, and one that
  /// goes is in optimisation or code generation.
  Replay,
};

/// The settings of compile(). The defaults apply every optimisation but autotuning.
struct CompileOptions {
  Mode mode = Mode::Captured;
  Dynamic dynamic = Dynamic::Auto;
  /// If set, it decides in the place of `dynamic` which sizes of the tensor arguments vary. For
  /// each argument, it has a name for each dimension that does, as in {{"nodes"}, {"", "edges"}}.
  /// Sizes of one name are equal.
  std::optional<std::vector<std::vector<std::string>>> named_sizes;
  /// 0 fuses nothing. 1 fuses pointwise ops and gathers with the reduction beside them. 2 adds
  /// common subexpressions, algebra and reordering. 3 stitches dependent reductions together, and
  /// merges independent kernels.
  int opt_level = 3;
  /// Where only some rows of a result are read, computes only the rows that those depend on. Like
  /// `sparse_features` it needs opt_level 2, and data that the function closes over.
  bool prune = true;
  SparseFeatures sparse_features = SparseFeatures::Auto;
  /// Strict mode: what would be a warning that the function is not compiled as asked is an error.
  bool fullgraph = false;
  /// Calls the function as it is, whatever the mode.
  bool disable = false;
  /// Submodules, such as "convs.0", each of whose ops gets a kernel of its own, backward too.
  std::vector<std::string> unfused;
  CompileBackend backend = CompileBackend::Generated;
  /// A folder to get, for each compilation, the IR after each pass, each kernel's source, and
  /// Graphviz pictures from before and after fusion.
  std::string dump;
};

/// What a compiled function has done so far, and the plan of its latest call.
struct CompileReport {
  /// Totals since the start or the last reset(). The seconds leave out captures.
  int64_t compilations = 0;
  int64_t captures = 0;
  double compile_seconds = 0;
  /// Why each compilation after the first was needed, up to 100 of them.
  std::vector<std::string> recompile_reasons;

  /// The name of each fused kernel and library call, in order; a backward pass comes last.
  std::vector<std::string> kernels;
  /// How many ops other than views those compute.
  int64_t ops = 0;
  /// Whether any rows were pruned, and whether any features were taken as sparse.
  bool pruned = false;
  bool sparse_features = false;
  /// The shape of each tensor that they write to memory.
  std::vector<Shape> buffers;
  /// The memory that the temporary ones share.
  int64_t arena_bytes = 0;

  /// A true count, and that of the bucket which holds it.
  struct Rows {
    int64_t count = 0;
    int64_t capacity = 0;
  };
  /// Each row count that may vary, and the room that there was for it.
  std::vector<Rows> dynamic_rows;
};

/// Deletes the kernels that are kept on disk, except any that a process is building or loading, and
/// no other file. Functions that are already compiled keep theirs.
void clear_kernel_cache();

}  // namespace edgefuse
