#pragma once

#include <optional>

#include <edgefuse/compile/options.h>
#include <edgefuse/core/module/module.h>
#include <edgefuse/train/timing.h>

namespace edgefuse {

/// What a model is called with. What it does not take may be left out.
struct ModelInput {
  Tensor x;
  Graph graph;
  Tensor edge_weight, edge_attr;
  Membership batch;
};

/// A model, and how to run it.
struct Contender {
  Module& model;
  CompileOptions compile = {.mode = Mode::Eager};
};

/// How often bench() and compare() call a model.
struct TimingOptions {
  int64_t warmup = 4;       ///< Untimed calls of each phase, which compile and capture.
  int64_t iterations = 20;  ///< Timed calls of each phase.
  /// Runs the forward pass alone, with no history, as inference does.
  bool forward_only = false;
};

/// The time of each phase. With forward_only, or with no parameter to learn, only the first is set.
struct PhaseTimes {
  Timings forward;
  std::optional<Timings> backward;
  std::optional<Timings> both;       ///< Forward and backward, with no wait in between.
  std::optional<Timings> optimizer;  ///< A step of Adam.
};

/// Times a model in the mode, training or evaluation, that it is in. Its weights, gradients and
/// buffers, and the random generator, are left as they were.
PhaseTimes bench(const Contender& contender, const ModelInput& input,
                 const TimingOptions& options = {});

/// A table of medians and spreads.
std::string to_string(const PhaseTimes& times);

}  // namespace edgefuse
