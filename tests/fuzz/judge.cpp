#include "fuzz/judge.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/error.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>

#include "fuzz/run.h"
#include "support/checks.h"

namespace edgefuse::fuzz {
namespace {

// Inputs are near 1, so results that are all smaller than this have cancelled or saturated.
constexpr double kLeastScale = 1e-2;
// Eager may use one part in so many of the tolerance. Another order of sums needs the rest.
constexpr double kHeadroom = 4;
constexpr int kNudgedRuns = 3;

std::vector<Results> reference(const Program& program) {
  std::vector<Results> results;
  for (const Data& data : make_data(program, DType::Float64, Device::cpu())) {
    results.push_back(run_eagerly(program, data));
  }
  return results;
}

std::optional<std::string> difference(const Results& actual, const Results& expected) {
  if (const auto outputs = testing::agree(actual.outputs, expected.outputs); !outputs) {
    return fmt::format("in the outputs, {}", outputs.message());
  }
  if (const auto gradients = testing::agree(actual.gradients, expected.gradients); !gradients) {
    return fmt::format("in the gradients, {}", gradients.message());
  }
  return std::nullopt;
}

// The tolerance is a share of the largest entry, so that must be more than noise. With no edges,
// though, zero is often the exact answer.
bool has_scale(const Tensors& tensors, const Topology& topology) {
  double largest = 0;
  for (const Tensor& tensor : tensors) {
    for (const double value : tensor.to_vector<double>()) {
      if (!std::isfinite(value)) return false;
      largest = std::max(largest, std::abs(value));
    }
  }
  return largest >= kLeastScale || (largest == 0 && topology.edges.empty());
}

// Moves each input by about one rounding error, so that a near tie may fall the other way.
void nudge(const Data& data, uint64_t seed) {
  const NoGrad no_grad;
  manual_seed(seed);
  for (const Tensor& input : data.inputs) {
    const double epsilon = input.dtype() == DType::Float32 ? std::numeric_limits<float>::epsilon()
                                                           : std::numeric_limits<double>::epsilon();
    input.assign(input + input * uniform(input.shape(), epsilon, like(input)));
  }
}

Tensors with_errors_magnified(Tensors actual, const Tensors& expected) {
  for (size_t i = 0; i < actual.size(); ++i) {
    actual[i] = (expected[i] + (actual[i] - expected[i]) * kHeadroom).to(actual[i].dtype());
  }
  return actual;
}

bool eager_is_accurate(const Program& program, DType dtype, const std::vector<Results>& expected) {
  for (int run = 0; run <= kNudgedRuns; ++run) {
    const std::vector<Data> data = make_data(program, dtype, Device::cpu());
    for (size_t graph = 0; graph < data.size(); ++graph) {
      if (run > 0) nudge(data[graph], run);
      const Results actual = run_eagerly(program, data[graph]);
      const Results magnified{with_errors_magnified(actual.outputs, expected[graph].outputs),
                              with_errors_magnified(actual.gradients, expected[graph].gradients)};
      if (difference(magnified, expected[graph])) return false;
    }
  }
  return true;
}

}  // namespace

bool is_well_posed(const Program& program) {
  if (std::ssize(program.steps) - program.op_count() > kMostInputs) return false;
  try {
    const std::vector<Results> expected = reference(program);
    for (size_t graph = 0; graph < expected.size(); ++graph) {
      if (!has_scale(expected[graph].outputs, program.graphs[graph]) ||
          !has_scale(expected[graph].gradients, program.graphs[graph])) {
        return false;
      }
    }
    return eager_is_accurate(program, DType::Float64, expected);
  } catch (const Error&) {
    return false;
  }
}

DType fair_dtype(const Program& program) {
  const bool float32_will_do = program.dtype == DType::Float32 &&
                               eager_is_accurate(program, DType::Float32, reference(program));
  return float32_will_do ? DType::Float32 : DType::Float64;
}

Verdict judge(const Program& program, int opt_level, Device device) {
  const std::vector<Results> expected = reference(program);
  const DType dtype = fair_dtype(program);
  try {
    const CompiledRun run = run_compiled(program, make_data(program, dtype, device), opt_level);
    for (size_t call = 0; call < run.calls.size(); ++call) {
      if (const auto typed = testing::floats_are(dtype, run.calls[call].outputs); !typed)
        return {fmt::format("call {}: {}", call, typed.message()), run.compilations};
      if (const auto fault = difference(run.calls[call], expected[call % expected.size()])) {
        return {fmt::format("call {} in {}: {}", call, to_string(dtype), *fault), run.compilations};
      }
    }
    return {std::nullopt,        run.compilations, run.pruned,
            run.sparse_features, run.tiled,        run.sums_runs};
  } catch (const std::exception& error) {
    return {fmt::format("threw: {}", error.what())};
  }
}

}  // namespace edgefuse::fuzz
