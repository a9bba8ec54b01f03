#pragma once

#include <vector>

#include <edgefuse/compile/predictor.h>
#include <edgefuse/compile/program/program.h>
#include <edgefuse/compile/trace/trace.h>
#include <edgefuse/core/graph/loop_edit.h>

namespace edgefuse::detail {

/// An array that each request fills anew, or its result.
struct Slot {
  TensorType type;
  bool is_read = false;  ///< By the program, and not only by the host.
};

// The first slots, which are the caller's own arrays.
inline constexpr int kFeaturesSlot = 0, kEdgeWeightSlot = 1, kEdgeAttrSlot = 2, kResultSlot = 3;
inline constexpr int kCallersSlots = 4;

/// The request's graph, or one that the model derives from an earlier one.
struct ServedGraph {
  Signature::GraphKind kind;
  const LoopEdit* edit = nullptr;            ///< If that is all that the derivation does.
  int sources = 0, targets = 0, values = 0;  ///< Slots.
};

/// The slots of an index, and of its CSR.
struct HostSort {
  int index = 0, permutation = 0, row_pointers = 0;
};

/// A model's program, with what is better done elsewhere taken out. What depends on the weights
/// alone has been computed. Edges are sorted on the host, where a small graph takes less than one
/// launch.
struct ServedModel {
  ServedModel(Module& module, int64_t features, const PredictorOptions& options);

  /// Throws if the model is no longer the one that was compiled.
  void check_unchanged() const;
  /// The number of the symbol that `rows` is, or is one more than; else -1.
  int symbol_of(int64_t rows) const;

  Module& model;
  /// For a GPU, its first step copies the slots there, from the last buffer but one to the last.
  Program program;
  std::vector<Slot> slots;
  std::vector<ServedGraph> graphs;
  std::vector<HostSort> sorts;
  std::vector<int> count_slots;  ///< For each symbol.
  // For each of the program's buffers.
  std::vector<int> slot_of;   ///< Or -1.
  std::vector<Tensor> fixed;  ///< Its data, if that is the same for all requests.
  /// For each symbol, whether it sizes anything that the program touches.
  std::vector<bool> matters;
  std::vector<KernelSource> kernel_sources;

 private:
  void compile(int64_t features, const PredictorOptions& options);
  int add_slot(TensorType type);
  void find_slots();
  void sort_on_the_host();
  void run_fixed_steps();
  void add_upload();

  Trace trace_;
  std::vector<uint64_t> versions_;  ///< Of the trace's closures.
};

}  // namespace edgefuse::detail
