#include <edgefuse/serving.h>

#include "support/checks.h"
#include "support/devices.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

EDGEFUSE_DEVICE_SUITE(EdgeTypes);

TEST_P(EdgeTypes, GroupedAndBatchedProductsEqualThoseOfEachRow) {
  for (const auto& [rows, groups, k, n] :
       {std::array<int64_t, 4>{3000, 3, 70, 33}, {200, 90, 5, 130}, {0, 2, 3, 4}}) {
    const Tensor x = randn({rows, k}, {DType::Float64, device()}).set_requires_grad();
    const Tensor matrices = randn({groups, k, n}, {DType::Float64, device()}).set_requires_grad();
    const Relation relation(random_integers({rows}, groups - 1).to(device()), groups);
    const auto with_gradients = [&](const Tensor& out) {
      std::vector<Tensor> all = grad(sin(out).sum(), {x, matrices});
      all.insert(all.begin(), out.detach());
      return all;
    };
    const std::vector<Tensor> expected =
        with_gradients((x.unsqueeze(2) * gather(matrices, relation)).sum(1));
    EXPECT_TRUE(agree_in_output_and_gradients(with_gradients(grouped_matmul(x, matrices, relation)),
                                              expected));
    EXPECT_TRUE(agree_in_output_and_gradients(
        with_gradients(matmul(x.unsqueeze(1), gather(matrices, relation)).squeeze(1)), expected));
  }
}

TEST_P(EdgeTypes, RgcnTakesTheMeanOfEachOfManyTypes) {
  RGCNConv conv(1, 1, 70, {.root_weight = false, .bias = false});
  conv.to(device());
  conv.parameters().front().assign(ones({}, {.device = device()}));
  const Graph star(tensor({0, 1, 2, 3, 4, 0, 0, 0, 0, 0}).reshape({2, 5}).to(device()), 5);
  const Tensor x = tensor<float>({1, 2, 4, 8, 16}, {5, 1}).to(device());
  EXPECT_EQ(conv(x, star, tensor({69, 31, 32, 69, 32}).to(device())).sum().item(), 4.5 + 2 + 10);
}

}  // namespace
}  // namespace edgefuse::testing
