#pragma once

#include <functional>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <edgefuse/core/tensor.h>

namespace edgefuse::testing {

/// Whether the largest error is within a share of the largest expected entry of all the tensors:
/// 1e-10 where `actual` is float64, 1e-5 where it is float32, and none for integers.
/// Pass all gradients at once: an error relative to each element would fail correct code.
::testing::AssertionResult agree(const std::vector<Tensor>& actual,
                                 const std::vector<Tensor>& expected);
::testing::AssertionResult agree(const Tensor& actual, const Tensor& expected);

/// Of an output followed by gradients: the output on its own scale, and the gradients on theirs.
::testing::AssertionResult agree_in_output_and_gradients(const std::vector<Tensor>& actual,
                                                         const std::vector<Tensor>& expected);

/// Whether all that are floating have `dtype`. agree() cannot tell, and would allow a float32
/// result the error of one.
::testing::AssertionResult floats_are(DType dtype, const std::vector<Tensor>& tensors);

/// Whether shapes, types and all values are equal.
::testing::AssertionResult identical(const Tensor& actual, const Tensor& expected);

/// Whether `text` holds `fragment`.
::testing::AssertionResult contains(const std::string& text, const std::string& fragment);

/// Whether `action` throws an Error whose message holds every fragment.
::testing::AssertionResult fails_with(const std::function<void()>& action,
                                      const std::vector<std::string>& fragments);

}  // namespace edgefuse::testing
