#pragma once

#include <string>
#include <vector>

#include <edgefuse/compile/predictor.h>
#include <edgefuse/compile/trace/trace.h>

namespace edgefuse::detail {

/// One of the caller's arrays.
struct Port {
  std::string name;
  Dims shape;               ///< As the caller sees it.
  int row = -1;             ///< If the input is [2, n] of integers, each row is a port of its own.
  bool is_counted = false;  ///< Whether only the program learns the size of this result.
};

/// How a model takes a request, and gives its results.
struct Interface {
  /// A model of x and a graph. Its ports are the next four.
  Interface(Module& module, int64_t features, const PredictorOptions& options);
  explicit Interface(ExportedModel& exported);

  /// Runs the model on the inputs' tensors, and then any graph.
  Body body;
  Trace traced;             ///< Of that. A result of [2, n] integers is flat in it.
  std::vector<Port> ports;  ///< The inputs, and then the results.
  int first_result = 0;

 private:
  void trace_on(const std::vector<Argument>& sample);
};

inline constexpr int kFeaturesSlot = 0, kEdgeWeightSlot = 1, kEdgeAttrSlot = 2, kResultSlot = 3;

/// What predictors are compiled with.
inline CompileOptions serving_options() { return {.mode = Mode::Fused, .dynamic = Dynamic::On}; }

}  // namespace edgefuse::detail
