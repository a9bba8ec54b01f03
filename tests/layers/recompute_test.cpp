#include <edgefuse/serving.h>

#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

using Wrapper = decltype(&recompute);

Tensor call_plainly(const std::function<Tensor(const std::vector<Tensor>&)>& function,
                    const std::vector<Tensor>& inputs) {
  return function(inputs);
}

TEST(Recompute, AroundALayerGivesItsGradientsAndUpdatesItsBuffersOnce) {
  const auto results = [](Wrapper wrapper) {
    manual_seed(0);
    GINConv conv(mlp({3, 4, 3}, {.dropout = 0.3}));
    const Graph graph = random_graph(9, 20, Device::cpu());
    const auto layer = [&](const std::vector<Tensor>& in) { return conv(in[0], graph); };
    sin(wrapper(layer, {wrapper(layer, {randn({9, 3})})})).sum().backward();
    std::vector<Tensor> all;
    for (const Tensor& parameter : conv.parameters()) all.push_back(parameter.grad());
    for (const auto& [name, buffer] : conv.named_buffers()) all.push_back(buffer);
    return all;
  };
  EXPECT_TRUE(agree(results(recompute), results(call_plainly)));
}

TEST(Recompute, CountsEachPathOnceThroughACapturedTensorWithAHistory) {
  const auto derivatives = [](Wrapper wrapper) {
    const Tensor w = tensor({0.3, -0.7}).set_requires_grad(), h = sin(w);
    const Tensor out =
        wrapper([&](const std::vector<Tensor>& in) { return exp(in[0] * h) * w; }, {h * w});
    const Tensor first = grad((out * out).sum(), {w}, {.create_graph = true})[0];
    return std::vector{first.detach(), grad((first * first).sum(), {w})[0]};
  };
  EXPECT_TRUE(agree(derivatives(recompute), derivatives(call_plainly)));
}

TEST(Recompute, RefusesAParameterThatChangedBeforeTheBackwardPass) {
  Linear lin(2, 2);
  const Tensor out =
      recompute([&](const std::vector<Tensor>& in) { return lin(in[0]); }, {ones({1, 2})});
  lin.weight().assign(zeros({}));
  EXPECT_TRUE(fails_with([&] { out.sum().backward(); }, {"overwritten"}));
}

}  // namespace
}  // namespace edgefuse::testing
