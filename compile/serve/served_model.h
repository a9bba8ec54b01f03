#pragma once

#include <vector>

#include <edgefuse/compile/program/program.h>
#include <edgefuse/compile/serve/interface.h>

namespace edgefuse::detail {

/// An array that each request fills anew, or its result.
struct Slot {
  TensorType type;
  bool is_read = false;  ///< By the program, and not only by the host.
};

/// The request's graph, or one that a user's derivation makes of an earlier one.
struct ServedGraph {
  Signature::GraphKind kind;
  int sources = 0, targets = 0, values = 0;  ///< Slots.
};

/// A model's program, with what is better done elsewhere taken out. What depends on the weights
/// alone has been computed. Graphs are built on the host, where a small one takes less than one
/// launch.
struct ServedModel : Interface {
  ServedModel(Interface interface, const std::filesystem::path& kernels);

  /// Throws if the model is no longer the one that was compiled.
  void check_unchanged() const;
  /// Whether the program holds for these counts. If not, the model must run eagerly.
  bool holds_for(const Counts& counts) const;
  /// The first slots are the caller's own arrays.
  int callers_slots() const { return static_cast<int>(ports.size()); }

  /// For a GPU, its first step copies the slots there, from the last buffer but one to the last.
  Program program;
  /// For a GPU: the steps that build graphs, which the host runs first. It has the same buffers.
  Program on_the_host;
  std::vector<Slot> slots;
  std::vector<ServedGraph> graphs;

  std::vector<int> count_slots;  ///< For each of the program's counts.
  std::vector<int> result_buffers;
  /// For a GPU: what it counts itself, if a result has those rows.
  std::vector<Step::Counted> read_back;
  bool counts_on_the_gpu = false, may_fault = false;

  // For each of the program's buffers.
  std::vector<int> slot_of;   ///< Or -1.
  std::vector<Tensor> fixed;  ///< Its data, if that is the same for all requests.

  std::vector<KernelSource> kernel_sources;

 private:
  void compile(const std::filesystem::path& kernels);
  int add_slot(TensorType type);
  void find_slots();
  void build_graphs_on_the_host();
  void run_fixed_steps();
  void add_upload();
  void note_what_steps_do();

  std::vector<uint64_t> versions_;  ///< Of the trace's closures.
};

}  // namespace edgefuse::detail
