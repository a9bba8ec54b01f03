#include <edgefuse/core/creation.h>
#include <edgefuse/core/dims.h>
#include <edgefuse/core/ops.h>

#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

TEST(Sizes, AreEqualOnlyIfTheyAlwaysAre) {
  const Size n(detail::Domain{.number = 0, .expected = 10, .now = 3});
  const Size m(detail::Domain{.number = 1, .expected = 20, .now = 3});
  EXPECT_FALSE(n == m);
  EXPECT_FALSE(n == 3);
  EXPECT_TRUE((n + m) * (n - m) == n * n - m * m);
  EXPECT_FALSE((n + 2 - n).varies());
  const Size pairs = 2 * n * m + 4;
  EXPECT_EQ(pairs.name(), "2 n0 n1 + 4");
  EXPECT_EQ(pairs.expected(), 404);
  EXPECT_EQ(pairs.now(), 22);
  EXPECT_EQ(pairs.at(Shape{0, 9}), 4);
  EXPECT_TRUE(pairs.divided_by(2) == n * m + 2);
  EXPECT_TRUE(pairs.divided_by(n * m + 2) == Size(2));
  EXPECT_FALSE(pairs.divided_by(4) || pairs.divided_by(n));
  EXPECT_TRUE(fails_with([&] { n.fixed(); }, {"n0 varies"}));
}

TEST(BorrowedMemory, IsSharedAndKeptAlive) {
  auto numbers = std::make_shared<std::vector<float>>(std::vector{1.F, 2.F, 3.F, 4.F, 5.F, 6.F});
  const std::weak_ptr<void> watched = numbers;
  float* const data = numbers->data();
  Tensor columns = from_blob(data, {3, 2}, {}, {.strides = {1, 3}, .owner = std::move(numbers)});
  data[3] = 40;
  EXPECT_EQ(columns.to_vector<float>(), (std::vector{1.F, 40.F, 2.F, 5.F, 3.F, 6.F}));
  columns.assign(columns * 2);
  EXPECT_EQ(data[5], 12);
  EXPECT_TRUE(fails_with([&] { from_blob(data, {3, 2}, {}, {.strides = {1}}); }, {"a stride"}));
  EXPECT_TRUE(fails_with([] { from_blob(nullptr, {3}); }, {"null"}));
  EXPECT_FALSE(watched.expired());
  columns = {};
  EXPECT_TRUE(watched.expired());
}

TEST(CallersStream, GetsTheWorkInOrderWithOursOnTheGpu) {
  if (!Device::cuda_available()) GTEST_SKIP() << "no GPU";
  const Device gpu = Device::cuda(Device::cuda().index());
  EXPECT_TRUE(fails_with([&] { Device::cuda(gpu.index() + 1); }, {"a process for each"}));
  void* const ours = gpu.stream();
  Tensor x = ones({1 << 24}, {.device = gpu});
  for (int round = 0; round < 20; ++round) {
    x = x + 1;
    const StreamGuard on_the_default(gpu, nullptr);
    EXPECT_NE(gpu.stream(), ours);
    x = x + 1;
  }
  EXPECT_EQ(gpu.stream(), ours);
  EXPECT_EQ(x.min(0).item(), 41);
  EXPECT_EQ(x.max(0).item(), 41);
}

}  // namespace
}  // namespace edgefuse::testing
