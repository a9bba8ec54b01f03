#pragma once

#include <edgefuse/compile/emit/printer.h>
#include <edgefuse/compile/loop/thread_layout.h>

namespace edgefuse::detail {

/// Prints what a GPU thread does for one row. It has one group, a few of its channels in registers,
/// and in a sweep a batch of edges: see Lanes and Batch in cuda_support.cuh.
class CudaPrinter : public Printer {
 public:
  CudaPrinter(const KernelSpec& kernel, const loop::ThreadLayout& threads);

 protected:
  /// Opens a device function that takes its buffers and numbers, and then these.
  void open_function(std::string_view name, std::string_view last_parameters);
  /// Opens the device function run(buffers..., rows, row_blocks, block).
  void open_device_function();
  /// In a kernel that starts early: waits for those before it.
  void wait();
  /// Starts to load the graph's indices for the first sweep, which need not wait for that.
  void load_constants_early(const loop::Block& block);
  /// Zeroes the padding of its results, with the threads of so many blocks.
  void zero_tails(const std::string& blocks);
  void store(size_t number, const std::string& value) override;
  static const char* functor(Reducer reducer);
  /// Merges a total among neighbouring sets of threads.
  void merge(Reducer reducer, const std::string& name, loop::Axes axes, const std::string& sets);
  /// Where a lane's vector accesses to buffer[index] are counted from.
  std::string vector_address(Value buffer, const loop::Index& index) const;

  const loop::ThreadLayout layout;

 private:
  std::string extents(loop::Axes axes) const override;
  std::string subscripts(loop::Axes axes) const override;
  void open_run(const Run& run) override;
  void close_run(const Run& run) override;
  void accumulate_channel(loop::Id reduction) override;
  bool is_preloaded(loop::Id id) const override;
  // All of a batch's loads then overlap.
  bool loads_early(loop::Id load) const override { return (body.axes[load] & loop::kEdge) != 0; }
  bool is_read_ahead(loop::Id id) const;
  bool stores_a_vector(const loop::Statement& statement) const;
  std::string_view streaming(const loop::Instruction& load) const;
  std::string waiting_variable(loop::Id id) const;

  Range edge_range() const override;
  std::string sweeps_on(const std::string& next, const std::string& end) const override;
  void open_sweep(const loop::Statement& sweep, const Range& range) override;
  void before_serial_loop(int64_t steps) override;
  std::string if_edge_counts(loop::Axes axes) const override;
  std::string raise(loop::Id peak) override;
  void finish_sweep(const loop::Statement& sweep) override;

  std::optional<loop::Index> vector_base(loop::Index index) const;
  void open_loop(std::string_view counter, const std::string& count);
  void spread_operands(const Run& run);
  void preload(const Run& run);
  void load_first_batch(const loop::Statement& sweep, const Range& range, bool only_constants);

  /// The values that are spread for the present run, and how they are read outside it.
  std::map<loop::Id, std::string> spread_;
  int spreads_ = 0;
  int sweeps_ = 0;                   ///< That have ended.
  std::set<loop::Id> loaded_first_;  ///< For the next sweep.
};

}  // namespace edgefuse::detail
