#include <cmath>

#include <edgefuse/core/error.h>
#include <edgefuse/core/ops.h>

#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

using Ints = std::vector<int64_t>;

EDGEFUSE_DEVICE_SUITE(TensorOps);

TEST_P(TensorOps, BroadcastsAndPromotes) {
  const Tensor column = arange(2, device()).unsqueeze(1);
  const Tensor sum = column * 10 + arange(3, device());
  EXPECT_TRUE(identical(sum, tensor(Ints{0, 1, 2, 10, 11, 12}, {2, 3})));
  EXPECT_TRUE(identical(column / 2, tensor(std::vector{0.F, 0.5F}, {2, 1})));
  EXPECT_EQ((column * 0.5).dtype(), DType::Float32);
  EXPECT_EQ((column.to(DType::Float64) * column).dtype(), DType::Float64);
  EXPECT_EQ((sum > 1).sum().item<int64_t>(), 4);
  EXPECT_EQ((sum > 1).select(0, 0).to_vector<bool>(), (std::vector{false, false, true}));
}

TEST_P(TensorOps, ViewsShareTheirData) {
  const Tensor base = arange(6, device()).reshape({2, 3}).clone();
  base.transpose().select(0, 1).assign(full({}, 9, like(base)));
  EXPECT_EQ(base.to_vector<int64_t>(), (Ints{0, 9, 2, 3, 9, 5}));
  EXPECT_EQ(base.transpose().flatten().to_vector<int64_t>(), (Ints{0, 3, 9, 9, 2, 5}));
  const Tensor flat = base.flatten();
  flat.slice(0, 1, 6).assign(flat.slice(0, 0, 5));
  EXPECT_EQ(base.to_vector<int64_t>(), (Ints{0, 0, 9, 2, 3, 9}));
}

TEST_P(TensorOps, HandlesManyDimensionsThatDoNotMerge) {
  const Tensor x = arange(64, device()).reshape({2, 2, 2, 2, 2, 2});
  const Ints reversed = x.transpose(0, 5).transpose(1, 4).transpose(2, 3).to_vector<int64_t>();
  EXPECT_EQ(reversed[0b000001], 0b100000);
  EXPECT_EQ(reversed[0b110100], 0b001011);
}

TEST_P(TensorOps, ReducesAndJoins) {
  const Tensor x = tensor(std::vector{1.F, 7.F, 7.F, 4.F, NAN, 2.F}, {2, 3}).to(device());
  EXPECT_EQ(x.argmax(1).to_vector<int64_t>(), (Ints{1, 1}));
  EXPECT_EQ(x.slice(0, 0, 1).argmin(1).item<int64_t>(), 0);
  EXPECT_TRUE(std::isnan(x.max(1).select(0, 1).item()));
  EXPECT_EQ(x.select(0, 0).mean().item(), 5);
  EXPECT_EQ(cat({arange(2, device()), arange(3, device())}).to_vector<int64_t>(),
            (Ints{0, 1, 0, 1, 2}));
}

TEST_P(TensorOps, WorksWithNoElements) {
  const Tensor none = zeros({0, 3}, {.device = device()});
  EXPECT_TRUE(identical(exp(none).sum(0), zeros({3})));
  EXPECT_TRUE(identical(matmul(none.transpose(), none), zeros({3, 3})));
  EXPECT_EQ(none.unflatten(1, {3, 1}).flatten(1).shape(), (Shape{0, 3}));
  EXPECT_TRUE(fails_with([&] { none.max(0); }, {"max", "empty"}));
}

TEST_P(TensorOps, NamesWhatIsWrong) {
  const Tensor x = zeros({2, 3}, {.device = device()});
  EXPECT_TRUE(fails_with([&] { x + x.transpose(); }, {"add", "[2, 3]", "[3, 2]"}));
  EXPECT_TRUE(fails_with([&] { matmul(x, x); }, {"matmul", "float32[2, 3]"}));
  EXPECT_TRUE(fails_with([&] { x.reshape({4, -1}); }, {"reshape", "6 elements", "[4, -1]"}));
  EXPECT_TRUE(fails_with([&] { x.sum(2); }, {"sum", "2", "[-2, 2)"}));
  EXPECT_TRUE(fails_with([&] { x.slice(1, 2, 4); }, {"slice", "[2, 4)", "[0, 3)"}));
  EXPECT_TRUE(fails_with([&] { cat({x, x.transpose()}); }, {"cat", "[3, 2]"}));
  EXPECT_TRUE(fails_with([&] { x.item(); }, {"item", "[2, 3]"}));
  EXPECT_TRUE(fails_with([&] { x.data<double>(); }, {"float32", "float64"}));
  EXPECT_TRUE(fails_with([&] { x.sum().expand({2}).assign(x.sum()); }, {"expanded"}));
  EXPECT_TRUE(fails_with([&] { x + Tensor(); }, {"undefined"}));
  EXPECT_TRUE(fails_with([] { zeros({-1}); }, {"negative"}));
}

TEST_P(TensorOps, ABadIndexLeavesTheProcessUsable) {
  const Tensor x = ones({3, 2}, {.device = device()});
  EXPECT_TRUE(fails_with([&] { x.rows(tensor({0, 2, 3, -1}).to(device())).sum().item(); },
                         {"rows", "position 2 is 3", "[0, 3)"}));
  EXPECT_EQ(x.rows(tensor({2, 2}).to(device())).sum().item(), 4);
}

TEST_P(TensorOps, ReusesFreedMemoryAndSurvivesRunningOut) {
  const int64_t live = device_stats(device()).live_bytes;
  const auto* first = empty({1000}, {.device = device()}).data<float>();
  EXPECT_EQ(empty({1000}, {.device = device()}).data<float>(), first);
  EXPECT_THROW(empty({int64_t{1} << 50}, {.device = device()}), OutOfMemory);
  EXPECT_TRUE(fails_with([] { empty({int64_t{1} << 50}, {.device = device()}); },
                         {"asked for 4294967296 MiB", "use smaller"}));
  EXPECT_EQ(device_stats(device()).live_bytes, live);
  EXPECT_EQ(ones({4}, {.device = device()}).sum().item(), 4);
}

TEST_P(TensorOps, ReusesALargerBlockAndKeepsItsSize) {
  const auto address_of = [](int64_t count) {
    return empty({count}, {.device = device()}).data<float>();
  };
  const float* large = address_of(7'000'000);
  EXPECT_EQ(address_of(5'500'000), large);
  EXPECT_NE(address_of(3'000'000), large);
  EXPECT_EQ(address_of(7'000'000), large);
}

TEST(Devices, AMissingGpuIsAnError) {
  if (Device::cuda_available()) GTEST_SKIP() << "there is a GPU";
  EXPECT_TRUE(fails_with([] { Device::cuda(); }, {"no GPU can be used"}));
}

TEST(Devices, MustMatch) {
  if (!Device::cuda_available()) GTEST_SKIP() << "no GPU";
  const Tensor x = ones({2}).set_requires_grad();
  EXPECT_TRUE(fails_with([&] { x + x.to(Device::cuda()); }, {"cpu", "cuda"}));
  (x.to(Device::cuda()) * 3).sum().backward();
  EXPECT_EQ(x.grad().device(), Device::cpu());
  EXPECT_TRUE(identical(x.grad(), full({2}, 3)));
}

}  // namespace
}  // namespace edgefuse::testing
