#include <algorithm>
#include <limits>

#include <edgefuse/bench/agreement.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor as_numbers(const Tensor& x) { return x.to(DType::Float64).flatten(); }

double largest_finite(const Tensor& x) {
  const Tensor size = abs(as_numbers(x));
  return x.numel() == 0 ? 0 : where(size < kInfinity, size, 0).max(0).item();
}

double largest_error(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) return kInfinity;
  if (actual.numel() == 0) return 0;
  const Tensor a = as_numbers(actual.to(expected.device()));
  const Tensor b = as_numbers(expected);
  const Tensor error = where(eq(a, b) | (ne(a, a) & ne(b, b)), 0, abs(a - b));
  return where(eq(error, error), error, kInfinity).max(0).item();
}

// With no `scale`, each tensor has its own.
void add_differences(const std::vector<NamedTensor>& actual,
                     const std::vector<NamedTensor>& expected, const Tolerance& tolerance,
                     std::optional<double> scale, Agreement& agreement) {
  for (const auto& [name, tensor] : expected) {
    const auto partner = std::ranges::find(actual, name, &NamedTensor::name);
    agreement.differences.push_back(
        {name, partner == actual.end() ? kInfinity : largest_error(partner->tensor, tensor),
         tolerance.atol + tolerance.rtol * (scale ? *scale : largest_finite(tensor))});
  }
  for (const auto& [name, tensor] : actual) {
    if (std::ranges::count(expected, name, &NamedTensor::name) == 0)
      agreement.differences.push_back({name, kInfinity, tolerance.atol});
  }
}

}  // namespace

Agreement agreement_of(const Observations& actual, const Observations& expected,
                       const Tolerance& tolerance) {
  for (const double setting : {tolerance.rtol, tolerance.atol}) {
    if (!(setting >= 0 && setting < kInfinity))
      fail("a tolerance must be finite and 0 or more, not {}", setting);
  }
  double largest_gradient = 0;
  for (const NamedTensor& gradient : expected.gradients)
    largest_gradient = std::max(largest_gradient, largest_finite(gradient.tensor));
  Agreement agreement;
  add_differences(actual.outputs, expected.outputs, tolerance, std::nullopt, agreement);
  add_differences(actual.gradients, expected.gradients, tolerance, largest_gradient, agreement);
  return agreement;
}

}  // namespace edgefuse::detail
