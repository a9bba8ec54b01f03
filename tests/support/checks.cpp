#include "support/checks.h"

#include <algorithm>
#include <cmath>

#include <edgefuse/core/error.h>

namespace edgefuse::testing {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

double tolerance(DType dtype) {
  if (dtype == DType::Float64) return 1e-10;
  return dtype == DType::Float32 ? 1e-5 : 0;
}

AssertionResult within(const Tensor& actual, const Tensor& expected, double limit) {
  if (actual.shape() != expected.shape()) {
    return AssertionFailure() << "shape " << to_string(actual.shape()) << " is not "
                              << to_string(expected.shape());
  }
  const auto got = actual.to_vector<double>();
  const auto wanted = expected.to_vector<double>();
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || std::abs(got[i] - wanted[i]) <= limit) continue;
    return AssertionFailure() << "element " << i << " of " << to_string(actual.shape()) << " is "
                              << got[i] << ", not " << wanted[i] << ": off by "
                              << std::abs(got[i] - wanted[i]) << ", limit " << limit;
  }
  return AssertionSuccess();
}

}  // namespace

AssertionResult agree(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
  if (actual.size() != expected.size()) {
    return AssertionFailure() << actual.size() << " tensors, not " << expected.size();
  }
  double largest = 0;
  for (const Tensor& tensor : expected) {
    for (const double value : tensor.to_vector<double>()) {
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
  }
  for (size_t i = 0; i < actual.size(); ++i) {
    AssertionResult result = within(actual[i], expected[i], tolerance(actual[i].dtype()) * largest);
    if (!result) return result << " (tensor " << i << ")";
  }
  return AssertionSuccess();
}

AssertionResult agree(const Tensor& actual, const Tensor& expected) {
  return agree(std::vector{actual}, std::vector{expected});
}

AssertionResult agree_in_output_and_gradients(const std::vector<Tensor>& actual,
                                              const std::vector<Tensor>& expected) {
  if (AssertionResult output = agree(actual[0], expected[0]); !output) {
    return output << " in the output";
  }
  return agree(std::vector(actual.begin() + 1, actual.end()),
               std::vector(expected.begin() + 1, expected.end()))
         << " in the gradients";
}

AssertionResult floats_are(DType dtype, const std::vector<Tensor>& tensors) {
  for (const Tensor& tensor : tensors) {
    if (is_floating(tensor.dtype()) && tensor.dtype() != dtype)
      return AssertionFailure() << to_string(tensor.dtype()) << " is not " << to_string(dtype);
  }
  return AssertionSuccess();
}

AssertionResult identical(const Tensor& actual, const Tensor& expected) {
  if (actual.dtype() != expected.dtype()) {
    return AssertionFailure() << to_string(actual.dtype()) << " is not "
                              << to_string(expected.dtype());
  }
  return within(actual, expected, 0);
}

AssertionResult contains(const std::string& text, const std::string& fragment) {
  if (text.find(fragment) != std::string::npos) return AssertionSuccess();
  return AssertionFailure() << "'" << fragment << "' is not in: " << text;
}

AssertionResult fails_with(const std::function<void()>& action,
                           const std::vector<std::string>& fragments) {
  try {
    action();
  } catch (const Error& error) {
    const std::string message = error.what();
    for (const std::string& fragment : fragments) {
      if (message.find(fragment) == std::string::npos) {
        return AssertionFailure() << '"' << message << "\" lacks \"" << fragment << '"';
      }
    }
    return AssertionSuccess();
  }
  return AssertionFailure() << "nothing was thrown";
}

}  // namespace edgefuse::testing
