#pragma once

#include <edgefuse/compile/emit/printer.h>

namespace edgefuse::detail {

/// Prints the loops over a tile of groups x channels, which stays in registers or the L1 cache.
/// They have constant bounds, and are shaped so that the system's compiler vectorises them.
class CppPrinter : public Printer {
 public:
  explicit CppPrinter(const KernelSpec& kernel);

 protected:
  /// Opens the function that does one block, and after its end prints the one that calls it.
  void open_run_block();
  void print_entry_point();

  std::string extents(loop::Axes axes) const override;
  std::string subscripts(loop::Axes axes) const override;
  void open_run(const Run& run) override;
  void close_run(const Run& run) override;
  void accumulate_channel(loop::Id reduction) override;

  bool loads_early(loop::Id load) const override;

  int64_t tile_channels;
  int64_t tile_groups;

 private:
  std::string in_layout(loop::Axes axes, const std::string& group,
                        const std::string& channel) const;
  static std::string running_total(loop::Id reduction);
  std::string total(loop::Id reduction) const;
  bool only_sums(const Run& run) const;
  bool sums_by_lane(const Run& run) const;
  int64_t groups_of(const Run& run) const;
  void open_lanes(const Run& run);
  void open_channels(const Run& run);

  bool across_groups_;  ///< Whether vectors run along groups, since channels are too few.
  // Of the run being printed.
  bool by_lane_ = false;
  std::string lane_;
};

}  // namespace edgefuse::detail
