#include <cmath>

#include <edgefuse/serving.h>

#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

EDGEFUSE_DEVICE_SUITE(Activations);

TEST_P(Activations, UseTheirSettings) {
  const Tensor x = tensor({-1.0, 2.0}).to(device());
  EXPECT_TRUE(agree(ReLU()(x), tensor({0.0, 2.0})));
  EXPECT_TRUE(agree(LeakyReLU(0.3)(x), tensor({-0.3, 2.0})));
  EXPECT_TRUE(agree(ELU(2)(x), tensor({2 * std::expm1(-1), 2.0})));
}

TEST_P(Activations, RReLUDrawsItsSlopesInTraining) {
  const Tensor slopes = -RReLU(0.1, 0.3)(full({4000}, -1, {.device = device()}));
  EXPECT_NEAR(slopes.min(0).item(), 0.1, 0.001);
  EXPECT_NEAR(slopes.max(0).item(), 0.3, 0.001);
  EXPECT_NEAR(slopes.mean().item(), 0.2, 0.005);
}

}  // namespace
}  // namespace edgefuse::testing
