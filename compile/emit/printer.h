#pragma once

#include <set>

#include <fmt/format.h>

#include <edgefuse/compile/emit/expressions.h>
#include <edgefuse/compile/loop/nest.h>

namespace edgefuse::detail {

/// Prints a row's statements for any C-like target. A thread holds a tile of the iteration space,
/// so a value that varies along the tile's axes is an array. Neighbouring statements over the same
/// axes form a run, which is one loop over the tile; only what outlives its run needs an array.
class Printer {
 public:
  Printer(const KernelSpec& kernel, loop::Axes tile_axes);
  Printer(const Printer&) = delete;
  Printer& operator=(const Printer&) = delete;
  virtual ~Printer() = default;

 protected:
  struct Run {
    loop::Axes axes = 0;
    std::vector<const loop::Statement*> statements;
    std::vector<loop::Id> channel_reductions;
  };

  /// A thread's share of a loop: from begin to end, by step.
  struct Range {
    std::string begin, end, step;
  };

  // What a target supplies.

  /// As in "[8]" and "[i]", for an array over these axes of the tile.
  virtual std::string extents(loop::Axes axes) const = 0;
  virtual std::string subscripts(loop::Axes axes) const = 0;
  /// Opens and closes the loops of a run, with whatever goes around them.
  virtual void open_run(const Run& run) = 0;
  virtual void close_run(const Run& run) = 0;
  /// Adds to a reduction over channels, within its run.
  virtual void accumulate_channel(loop::Id reduction) = 0;
  /// Within a run over the store's axes.
  virtual void store(size_t number, const std::string& value) = 0;
  virtual Range edge_range() const { return {"begin", "end", "1"}; }
  /// The condition on which a sweep goes on from `next`.
  virtual std::string sweeps_on(const std::string& next, const std::string& end) const {
    return next + " < " + end;
  }
  /// Opens the loop over a range of edges.
  virtual void open_sweep(const loop::Statement& /*sweep*/, const Range& range) {
    line("for (Int edge = {}; edge < {}; ++edge) {{", range.begin, range.end);
  }
  virtual void close_sweep() { line("}}"); }
  virtual void before_serial_loop(int64_t /*steps*/) {}
  /// What goes before a statement that adds to a reduction over edges, in a run over these axes.
  virtual std::string if_edge_counts(loop::Axes /*axes*/) const { return ""; }
  /// Raises a Peak to the present edges' scores, and gives the factor that corrects its sums.
  virtual std::string raise(loop::Id peak);
  /// Called after a sweep.
  virtual void finish_sweep(const loop::Statement& /*sweep*/) {}
  /// Whether open_run() loads this instruction into its array ahead of the loop.
  virtual bool is_preloaded(loop::Id /*id*/) const { return false; }

  /// Whether this load, with its operands, should go in runs ahead of the other statements.
  virtual bool loads_early(loop::Id load) const = 0;

  // What a target may use.

  void print(const loop::Block& block);
  /// Opens a run with no statements, has `inside` print in it, and closes it.
  void for_tile(loop::Axes axes, const std::function<void()>& inside);
  void declare_partial_results();
  void declare_total(DType dtype, const std::string& name, loop::Axes axes, Reducer reducer);
  /// The statement that adds a reduction's term to `total`.
  std::string accumulation(loop::Id reduction, const std::string& total) const;
  /// The reductions that a loop is for, and the Peaks that it keeps.
  std::vector<loop::Id> reductions_of(const loop::Statement& loop) const;
  std::vector<loop::Id> peaks_of(const loop::Statement& loop) const;
  bool sums_in_chunks(const loop::Statement& loop) const;
  /// Multiplies by `factor` the sums of the present sweep that are relative to `peak`.
  void rescale(loop::Id peak, const std::string& factor);
  loop::Axes tile_axes_of(loop::Id id) const;
  loop::Axes tile_axes_of(const loop::Store& store) const;
  static std::string variable(loop::Id id) { return fmt::format("v{}", id); }
  static std::string partial_variable(size_t store) { return fmt::format("partial{}", store); }

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    add_line(fmt::format(format, std::forward<Args>(args)...));
  }
  /// Indents by the braces that it opens and closes.
  void add_line(const std::string& content);
  /// Adds each line of what another printer gave.
  void add_lines(const std::string& lines);

  const KernelSpec& spec;
  const loop::Body& body;
  Expressions expressions;
  std::string text;

 private:
  loop::Axes run_axes(const loop::Statement& statement) const;
  bool reduces_channels(const loop::Statement& statement) const;
  std::vector<Run> runs_of(const std::vector<const loop::Statement*>& statements) const;
  std::set<loop::Id> early_loads_and_their_operands(
      std::span<const loop::Statement> statements) const;
  void print_run(const Run& run, const loop::Block& block);
  void print_statement(const loop::Statement& statement, bool keeps_array);
  void print_loop(const loop::Statement& statement);
  bool needs_chunks(loop::Id reduction) const;
  Range open_chunk(const loop::Statement& statement, const Range& range);
  void declare_accumulator(loop::Id reduction, const std::string& name);

  loop::Axes tile_axes_;
  int depth_ = 0;
  /// The variables that hold the sums of the present sweep.
  std::vector<std::pair<loop::Id, std::string>> edge_sums_;
};

}  // namespace edgefuse::detail
