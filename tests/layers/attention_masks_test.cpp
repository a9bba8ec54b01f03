#include <edgefuse/serving.h>

#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

EDGEFUSE_DEVICE_SUITE(AttentionMasks);

TEST_P(AttentionMasks, AQueryWithNothingToAttendToStaysFinite) {
  MultiheadAttention attention(4, 2);
  attention.to(device());
  const Tensor x = randn({3, 4}, {.device = device()}).set_requires_grad();
  const Tensor out = attention.attend(x, x, x, {.key_padding_mask = x.select(1, 0) < 99}).out;
  EXPECT_TRUE(identical(out, full_like(out, 0)));
  EXPECT_TRUE(identical(grad(out.sum(), {x}).front(), full_like(x, 0)));
}

TEST_P(AttentionMasks, LowMemoryAttentionTakesAMaskThatHasNoGradient) {
  const Tensor x = randn({5, 4}, {.device = device()}).set_requires_grad();
  const Tensor mask = randn({5, 5}, {.device = device()});
  const auto gradients = [&](bool low_memory) {
    manual_seed(0);
    MultiheadAttention attention(4, 2, {.low_memory = low_memory});
    attention.to(device());
    return grad(attention.attend(x, x, x, {.attn_mask = mask}).out.sum(), {x});
  };
  EXPECT_TRUE(agree(gradients(true), gradients(false)));
}

}  // namespace
}  // namespace edgefuse::testing
