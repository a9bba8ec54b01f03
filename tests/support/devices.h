#pragma once

#include <string>

#include <gtest/gtest.h>

#include <edgefuse/core/device.h>
#include <edgefuse/core/random.h>

namespace edgefuse::testing {

/// A fixture whose tests run on the CPU and on the GPU, from seed 0. Without a GPU those skip.
class OnEachDevice : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda" && !Device::cuda_available()) GTEST_SKIP() << "no GPU";
    manual_seed(0);
  }
  static Device device() { return GetParam() == "cuda" ? Device::cuda() : Device::cpu(); }
};

}  // namespace edgefuse::testing

/// Declares a suite of TEST_Ps that run once for each device.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EDGEFUSE_DEVICE_SUITE(Suite)                                  \
  using Suite = ::edgefuse::testing::OnEachDevice;                    \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Values("cpu", "cuda"), \
                           [](const auto& instance) { return instance.param; })
// NOLINTEND(bugprone-macro-parentheses)
