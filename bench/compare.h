#pragma once

#include <edgefuse/bench/bench_model.h>

namespace edgefuse {

/// An error is allowed up to atol + rtol × the largest entry: of that output, or of all gradients.
/// A limit relative to each element would fail correct code, whose sums go in another order.
struct Tolerance {
  double rtol = 1e-5;
  double atol = 1e-7;
};

/// How far one tensor is from its counterpart.
struct Difference {
  std::string name;  ///< As in "output of convs.0" or "gradient of convs.0.bias".
  double error = 0;  ///< The largest. It is infinite if shapes differ, or only one side is finite.
  double limit = 0;  ///< What the Tolerance allows for this tensor.

  bool within_limit() const { return error <= limit; }
};

/// How two runs differ, in the order in which a fault would spread: outputs, then gradients.
struct Agreement {
  std::vector<Difference> differences;

  /// The first beyond its limit, if any is.
  std::optional<Difference> first_failure() const;
};

/// Runs a model eagerly and compiled, with the same dropout masks, and compares each module's
/// output and each parameter's gradient. With CompileBackend::Replay, it checks the trace alone.
/// The model and the random generator are left as they were.
Agreement check_precision(Module& model, const ModelInput& input,
                          const CompileOptions& options = {}, const Tolerance& tolerance = {});

/// With `timing.forward_only`, gradients are not compared either.
struct CompareOptions {
  TimingOptions timing;
  Tolerance tolerance;
};

/// What compare() found, for its two contenders.
struct Comparison {
  PhaseTimes a;
  PhaseTimes b;
  Agreement agreement;  ///< Of the outputs, and of the gradients by parameter name.
};

/// Times two models, or one in two modes, and checks b against a.
Comparison compare(const Contender& a, const Contender& b, const ModelInput& input,
                   const CompareOptions& options = {});

/// A line for each difference, and a verdict.
std::string to_string(const Agreement& agreement);
/// A table of times and ratios, and a verdict.
std::string to_string(const Comparison& comparison);

}  // namespace edgefuse
