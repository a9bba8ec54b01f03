#pragma once

#include <optional>

#include "compile/cuda_on_host.h"
#include "support/devices.h"

namespace edgefuse::testing {

/// Like OnEachDevice, with a third instance that runs generated CUDA on the host.
class OnEachBackend : public OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (GetParam() == "shim") override_.emplace(cuda_on_host());
  }

 private:
  std::optional<detail::TargetOverride> override_;
};

}  // namespace edgefuse::testing

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EDGEFUSE_BACKEND_SUITE(Suite)                                         \
  using Suite = ::edgefuse::testing::OnEachBackend;                           \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Values("cpu", "shim", "cuda"), \
                           [](const auto& instance) { return instance.param; })
// NOLINTEND(bugprone-macro-parentheses)
