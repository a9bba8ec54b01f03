#pragma once

#include <list>

#include <edgefuse/compile/options.h>
#include <edgefuse/compile/program/program.h>
#include <edgefuse/compile/program/sizes.h>
#include <edgefuse/compile/run/capture.h>
#include <edgefuse/compile/run/feeds.h>
#include <edgefuse/core/tracing/span.h>

namespace edgefuse::detail {

/// All that changes as a program runs within one set of capacities: its arena and its captures.
///
/// A capture fixes every size, so there each varying tensor is padded to its capacity. Fused
/// kernels read the true count from device memory and never touch the padding; library calls run
/// over it. Without capture, all sizes are exact, unless a feed counts them on the GPU.
class Context {
 public:
  /// The program must outlive it.
  Context(const Program& program, std::vector<int64_t> capacities, Mode mode);

  const std::vector<int64_t>& capacities() const { return capacities_; }
  /// The program, with its buffers at capacity and placed in the arena.
  const Program& plan() const { return plan_; }
  int64_t captures_made() const { return captures_made_; }

  std::vector<Tensor> run(std::vector<Tensor> sources, const std::vector<int64_t>& counts);

 private:
  using Storages = std::vector<std::shared_ptr<Storage>>;

  /// A CUDA graph has its addresses built in, those of its results too.
  struct Capture {
    std::vector<const void*> addresses;
    Storages results;
    bool lends_results = true;  ///< If not, callers get copies.
    CapturedGraph graph;
    std::shared_ptr<const GraphLabels> labels;  ///< Made when a profiler first wants them.
  };

  void stage(std::vector<Tensor>& sources);
  void supply_counts(std::vector<Tensor>& sources, const std::vector<int64_t>& counts);
  /// The sizes that launches cover.
  Sizes launch_sizes() const { return {program_.symbols, pads_ ? capacities_ : counts_}; }
  Storages allocate_results() const;
  std::vector<Tensor> as_tensors(const Storages& results);
  Capture& capture_for(const std::vector<Tensor>& sources);
  void replay(Capture& capture) const;
  void launch_all(const std::vector<Tensor>& sources, const Storages& results);
  void launch(const Step& step, const std::vector<Tensor>& sources, const Storages& results) const;

  const Program& program_;
  std::vector<int64_t> capacities_;
  Program plan_;
  bool pads_;
  bool captures_;
  /// Whether a forward pass's results lie at too many addresses to capture each.
  bool copies_saved_;
  bool warm_ = false;
  std::shared_ptr<Storage> arena_;
  Storages staged_;  ///< Where sources are copied if they cannot be read in place.
  RunningFeeds feeds_;
  std::vector<int64_t> counts_;
  std::vector<int64_t> uploaded_counts_;
  std::shared_ptr<Storage> counts_on_device_;
  std::list<Capture> recent_;  ///< The latest used first.
  int64_t captures_made_ = 0;
};

}  // namespace edgefuse::detail
