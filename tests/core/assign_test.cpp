// A write is done or refused, and never lost.

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>

#include "support/checks.h"

namespace edgefuse::testing {
namespace {

TEST(Assign, RefusesATemporaryCopyAndItsViews) {
  const Tensor a = zeros({3, 2}), index = tensor({0, 2}), one = ones({});
  const std::vector<std::function<void()>> writes{
      [&] { a.rows(index).assign(one); },
      [&] { a.rows(index).select(1, 0).assign(one); },
      [&] { a.rows(index).detach().transpose().slice(0, 0, 1).assign(one); },
      [&] { a.to(DType::Float64).assign(one); },
      [&] { a.transpose().flatten().assign(one); },
      [&] { a.transpose().contiguous().assign(one); },
      [&] { (a + 1).assign(one); }};
  for (const auto& write : writes) EXPECT_TRUE(fails_with(write, {"temporary copy"}));
}

TEST(Assign, WritesThroughTemporaryViewsAndToNamedCopies) {
  const Tensor a = zeros({3, 2});
  a.transpose().select(0, 1).slice(0, 1, 3).assign(ones({}));
  a.to(DType::Float32).flatten().slice(0, 0, 1).assign(full({}, 5));
  EXPECT_EQ(a.to_vector<int>(), (std::vector{5, 0, 0, 1, 0, 1}));
  const Tensor copy = a.rows(tensor({1}));
  copy.select(1, 0).assign(full({}, 7));
  EXPECT_EQ(copy.to_vector<int>(), (std::vector{7, 1}));
}

TEST(Assign, RefusesToLoseAGradient) {
  const Tensor w = ones({2}).set_requires_grad(), other = ones({2}).set_requires_grad();
  const Tensor buffer = zeros({2}), computed = w * 2;
  EXPECT_TRUE(fails_with([&] { buffer.assign(computed); }, {"needs a gradient", "detach()"}));
  EXPECT_TRUE(fails_with([&] { buffer.slice(0, 0, 2).assign(w); }, {"needs a gradient"}));
  EXPECT_TRUE(fails_with([&] { other.assign(computed); }, {"needs a gradient"}));
  EXPECT_TRUE(fails_with([&] { computed.select(0, 0).assign(zeros({})); }, {"has a history"}));
  EXPECT_TRUE(identical(buffer, zeros({2})));
  buffer.assign(computed.detach());
  EXPECT_TRUE(identical(buffer, full({2}, 2)));
  const NoGrad no_grad;
  other.assign(computed);
  EXPECT_TRUE(identical(other, full({2}, 2)));
}

TEST(Assign, UpdatesAParameterWithoutNoGrad) {
  const Tensor w = ones({2}).set_requires_grad(), twin = zeros({2}).set_requires_grad();
  w.assign(w * 3);
  w.select(0, 0).assign(zeros({}));
  twin.assign(w);
  EXPECT_EQ(twin.to_vector<int>(), (std::vector{0, 3}));
}

}  // namespace
}  // namespace edgefuse::testing
