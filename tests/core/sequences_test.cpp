// Long lines, which take the kernels several passes; printing; and compound assignment.

#include <algorithm>
#include <numeric>
#include <sstream>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/kernels/sequences.h>
#include <edgefuse/core/ops/elementwise.h>
#include <edgefuse/core/ops/in_place.h>
#include <edgefuse/core/ops/indexing.h>
#include <edgefuse/core/ops/print.h>
#include <edgefuse/core/ops/products.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/core/ops/sorting.h>
#include <edgefuse/core/random.h>

#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

EDGEFUSE_DEVICE_SUITE(Sequences);

TEST_P(Sequences, AgreeWithTheStandardLibrary) {
  for (const int64_t count : {1, 64, 65, 257, 5000, 70001}) {
    const Tensor both = randint(-20, 20, {2, count, 2}, device());
    const auto line = [](const Tensor& x) {
      return x.select(0, 1).select(1, 1).to_vector<int64_t>();
    };
    const std::vector<int64_t> keys = line(both);
    std::vector<int64_t> sums(count), order(count), positive;
    std::partial_sum(keys.begin(), keys.end(), sums.begin());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::copy_if(order, std::back_inserter(positive),
                         [&](int64_t i) { return keys[i] > 0; });
    std::ranges::stable_sort(order, std::greater{}, [&](int64_t i) { return keys[i]; });
    EXPECT_EQ(line(cumsum(both, 1)), sums) << count;
    EXPECT_EQ(line(argsort(both, 1, true)), order) << count;
    EXPECT_EQ(mask_to_index(tensor(keys).to(device()) > 0).to_vector<int64_t>(), positive) << count;
  }
}

TEST(MergeSort, AgreesWithTheCpusSortWhenRunOnTheHost) {
  for (const int64_t length : {1, 64, 65, 256, 257, 1500}) {
    for (const bool descends : {false, true}) {
      const Tensor drawn = randint(-20, 20, {2, length, 3}).to(DType::Float32);
      const Tensor keys = masked_fill(drawn, eq(drawn, 7), NAN);
      std::vector<int32_t> order(keys.numel(), -1), scratch(order);
      const detail::SortArgs args{
          keys.dtype(), {2, {length}, 3}, descends, keys.data<float>(), order.data()};
      detail::merge_sort<float>(args, scratch.data(), [&](const auto& pass) {
        for (int64_t thread = keys.numel(); thread-- > 0;) pass(thread);
      });
      EXPECT_EQ(order, argsort(keys, 1, descends).to_vector<int32_t>()) << length;
    }
  }
}

TEST_P(Sequences, RefuseBadIndicesByName) {
  const Tensor x = zeros({2, 3}, {.device = device()}), index = tensor({0, 3}).to(device());
  EXPECT_TRUE(
      fails_with([&] { gather(x, 1, index.unsqueeze(1)).sum().item(); }, {"gather", "is 3"}));
  EXPECT_TRUE(fails_with([&] { index_put(x, {index}, 1).sum().item(); }, {"index_put", "is 3"}));
  EXPECT_TRUE(fails_with([&] { remainder(index, index).sum().item(); }, {"divided by 0"}));
  EXPECT_TRUE(fails_with([&] { topk(x, 4); }, {"topk", "3 elements"}));
  EXPECT_TRUE(fails_with([&] { einsum("ij,jk", {x, x}); }, {"einsum"}));
  EXPECT_TRUE(fails_with([&] { einsum("ij->ik", {x}); }, {"'k'"}));
}

TEST_P(Sequences, LargeIntegersAreExact) {
  constexpr int64_t kOdd = (int64_t{1} << 53) + 1;
  const Tensor x = tensor<int64_t>({5, kOdd, kOdd - 1}).to(device());
  EXPECT_TRUE(identical(clamp(x, INT64_MIN, INT64_MAX), x));
  EXPECT_EQ(masked_fill(x, eq(x, kOdd), INT64_MAX).to_vector<int64_t>(),
            (std::vector<int64_t>{5, INT64_MAX, kOdd - 1}));
  EXPECT_EQ((x - kOdd + -kOdd).select(0, 1).item<int64_t>(), -kOdd);
}

TEST(Overloads, TellAPowerOrAFlagFromADimension) {
  const Tensor x = tensor<double>({3, 4, 0, 1}, {2, 2});
  EXPECT_EQ(norm(x, 1.0).item(), 8);
  EXPECT_EQ(norm(x, 1).to_vector<double>(), (std::vector<double>{5, 1}));
  EXPECT_EQ(norm(x, 1, x.dim() - 1).to_vector<double>(), (std::vector<double>{7, 1}));
  EXPECT_EQ(norm(x, 1, true).shape(), (Shape{2, 1}));
  EXPECT_EQ(normalize(x, 1.0).to_vector<double>()[0], 3.0 / 7);
  EXPECT_EQ(var(x, false).item(), 2.5);
}

TEST(Printing, ShowsElementsAndType) {
  std::ostringstream text;
  text << tensor<float>({1.5, -2, 0, 40}, {2, 2}).set_requires_grad();
  EXPECT_EQ(text.str(), "tensor([[1.5,  -2],\n        [  0,  40]], float32[2, 2], requires_grad)");
  EXPECT_EQ(to_string(arange(2000)),
            "tensor([   0,    1,    2, ..., 1997, 1998, 1999], int64[2000])");
  EXPECT_EQ(to_string(ones({}) > 0), "tensor(true, bool[])");
  EXPECT_EQ(to_string(Tensor()), "tensor(undefined)");
}

TEST(CompoundAssignment, WritesInPlaceAndLosesNothing) {
  Tensor x = zeros({3}), weight = ones({3}).set_requires_grad();
  const Tensor same = x, learned = weight;
  x += 1;
  x.slice(0, 1) *= 4;
  EXPECT_TRUE(identical(same, tensor({1.F, 4.F, 4.F})));
  EXPECT_TRUE(fails_with([&] { x.rows(tensor({0})) += 1; }, {"temporary copy"}));
  EXPECT_TRUE(fails_with([&] { x += ones({2, 3}); }, {"cannot store"}));
  EXPECT_TRUE(fails_with([&] { weight -= x; }, {"NoGrad"}));
  Tensor h = x * weight;
  h *= weight;
  EXPECT_TRUE(identical(grad(h.sum(), {weight})[0], x * 2));
  const Tensor skip = h;
  EXPECT_TRUE(fails_with([&] { h += weight; }, {"another variable"}));
  const NoGrad no_grad;
  weight -= x;
  EXPECT_TRUE(identical(learned, tensor({0.F, -3.F, -3.F})));
}

}  // namespace
}  // namespace edgefuse::testing
