#include <cmath>

#include <edgefuse/core/ops.h>

#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

constexpr int64_t kDraws = 1 << 18;
// Five standard errors of a mean of kDraws values of variance 1.
const double kNoise = 5 / std::sqrt(kDraws);

EDGEFUSE_DEVICE_SUITE(Random);

TEST_P(Random, DependsOnSeedAndOrdinalButNotOnDevice) {
  manual_seed(7);
  const Tensor first = rand({100}, {.device = device()});
  const Tensor second = rand({100}, {.device = device()});
  EXPECT_FALSE(identical(first, second));
  manual_seed(7);
  EXPECT_TRUE(identical(rand({100}), first));
  manual_seed(8);
  EXPECT_FALSE(identical(rand({100}), first));
}

TEST_P(Random, HasNoBiasAndNoCorrelation) {
  const auto draw = [] {
    return (rand({kDraws}, {DType::Float64, device()}) - 0.5) * std::sqrt(12);
  };
  const Tensor a = draw();
  EXPECT_NEAR(a.mean().item(), 0, kNoise);
  EXPECT_NEAR((a * a).mean().item(), 1, kNoise);
  EXPECT_NEAR((a * draw()).mean().item(), 0, kNoise);
  for (const int64_t lag : {1, 2, 8, 64, 1433, 65536}) {
    const Tensor products = a.slice(0, lag, kDraws) * a.slice(0, 0, kDraws - lag);
    EXPECT_NEAR(products.mean().item(), 0, kNoise) << "lag " << lag;
  }
  const Tensor normal = randn({kDraws}, {.device = device()});
  EXPECT_NEAR(normal.mean().item(), 0, kNoise);
  EXPECT_NEAR((normal * normal).mean().item(), 1, 2 * kNoise);
}

TEST_P(Random, DropoutKeepsTheMean) {
  const Tensor x = ones({kDraws}, {.device = device()});
  const Tensor dropped = dropout(x, 0.6);
  EXPECT_NEAR(eq(dropped, 0).mean().item(), 0.6, kNoise / 2);
  EXPECT_FLOAT_EQ(dropped.max(0).item<float>(), 2.5F);
  EXPECT_TRUE(identical(dropout(x, 0.6, false), x));
  EXPECT_TRUE(identical(dropout(x, 1), x * 0));
  EXPECT_TRUE(fails_with([&] { dropout(x, 1.5); }, {"1.5", "[0, 1]"}));
}

}  // namespace
}  // namespace edgefuse::testing
