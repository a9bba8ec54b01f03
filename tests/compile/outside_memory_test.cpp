// What another framework needs: sizes by name, and memory of its own.

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/memory/outside_allocator.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>

#include "support/checks.h"

namespace edgefuse::testing {
namespace {

TEST(NamedSizes, VaryInAnyDimensionWithOneCompilation) {
  const auto function = [](const Tensor& a, const Tensor& b) { return sin(a * b).sum(0); };
  auto fast = compile(function, {.named_sizes = {{{"", "n"}, {"n"}}}, .fullgraph = true});
  for (const int64_t count : {3, 7, 2}) {
    const Tensor a = randn({3, count}).set_requires_grad(), b = randn({count});
    EXPECT_TRUE(agree(fast(a, b), function(a, b)));
    EXPECT_TRUE(agree(grad(fast(a, b).sum(), {a})[0], grad(function(a, b).sum(), {a})[0]));
  }
  EXPECT_EQ(fast.report().compilations, 1);
  EXPECT_TRUE(fails_with([&] { fast(ones({3, 4}), ones({1})); }, {"'n' is both 4 and 1"}));
}

TEST(SeldomChanges, IsTakenAsConstantUntilAnyElementIsWritten) {
  // A zero that gets a value, a value that changes, and an index.
  for (const int written : {0, 1, 2}) {
    std::vector<float> numbers(size_t{400} * 300);
    std::vector<int64_t> picks{399, 5};
    numbers.back() = 2;
    const Tensor x = from_blob(numbers.data(), {400, 300}, {}, {.seldom_changes = true});
    const Tensor index = from_blob(picks.data(), {2}, {DType::Int64}, {.seldom_changes = true});
    const Tensor weight = randn({4, 300});
    const auto function = [&] { return linear(x, weight).rows(index); };
    auto fast = compile(function);
    fast();
    EXPECT_TRUE(agree(fast(), function()));
    EXPECT_TRUE(fast.report().sparse_features && fast.report().pruned);
    EXPECT_EQ(fast.report().compilations, 1);
    if (written < 2) numbers[numbers.size() - 2 + written] = 3;
    if (written == 2) picks[1] = 399;
    EXPECT_TRUE(agree(fast(), function())) << written;
  }
}

TEST(OutsideAllocator, GivesAndGetsBackEachTensorsMemory) {
  int64_t live = 0;
  set_allocator({}, [&](int64_t bytes) {
    live += bytes;
    return std::shared_ptr<void>(operator new(bytes, std::align_val_t{64}),
                                 [&live, bytes](void* data) {
                                   live -= bytes;
                                   operator delete(data, std::align_val_t{64});
                                 });
  });
  Tensor x = ones({100});
  set_allocator({}, nullptr);
  EXPECT_EQ((x + x).sum().item(), 200);
  EXPECT_EQ(live, 400);
  x = {};
  EXPECT_EQ(live, 0);
}

}  // namespace
}  // namespace edgefuse::testing
