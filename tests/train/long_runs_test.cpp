// A process stays usable after a fault, and its memory stays flat.

#include <malloc.h>

#include <edgefuse/edgefuse.h>

#include "serving/query.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

void expect_flat_memory(const std::function<void(int64_t)>& call, Device device) {
  constexpr int64_t kWarmUp = 1000, kCalls = 100'000;
  for (int64_t i = 0; i < kWarmUp; ++i) call(i);
  const auto heap = [] { return static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  const int64_t live = device_stats(device).live_bytes, before = heap();
  for (int64_t i = 0; i < kCalls; ++i) call(i);
  EXPECT_EQ(device_stats(device).live_bytes, live);
  EXPECT_LT(heap() - before, kCalls) << "a byte or more a call";
}

EDGEFUSE_DEVICE_SUITE(LongRuns);

TEST_P(LongRuns, OfCompiledStepsLeaveMemoryFlat) {
  const Query query = Query(12, 30, 4).to(device());
  const Graph graph(query.edge_index, 12);
  GAT model(4, 2, {.hidden = 2, .layers = 1});
  model.to(device());
  Adam adam(model.parameters());
  auto step = compile([&](const Tensor& x) {
    const Tensor loss = mse_loss(model(x, graph), x.slice(1, 0, 2));
    adam.zero_grad();
    loss.backward();
    adam.step();
    return loss.detach();
  });
  expect_flat_memory([&](int64_t) { step(query.x).item(); }, device());
}

TEST_P(LongRuns, OfServedRequestsLeaveMemoryFlat) {
  GAT model(4, 2, {.hidden = 2, .layers = 1});
  model.to(device());
  const Predictor predictor(model, 4);
  Predictor::Context context(predictor);
  const std::array queries{Query(5, 9, 4), Query(20, 50, 4), Query(11, 2, 4)};
  expect_flat_memory([&](int64_t i) { queries[i % 3].served_by(context, 2); }, device());
}

TEST_P(LongRuns, GoOnAfterAnExceptionInATrace) {
  Linear layer(2, 2);
  layer.to(device());
  const Tensor x = ones({3, 2}, {.device = device()}), bias = layer.bias().detach().clone();
  bool throws = true;
  auto step = compile([&] {
    const NoGrad no_grad;
    layer.bias().assign(layer.bias() + 1);
    layer.eval();
    if (throws) throw std::logic_error("the user's own");
    return layer(x);
  });
  EXPECT_THROW(step(), std::logic_error);
  EXPECT_TRUE(identical(layer.bias(), bias));
  EXPECT_TRUE(layer.training() && grad_enabled());
  throws = false;
  EXPECT_TRUE(agree(step(), linear(x, layer.weight(), bias + 1)));
}

}  // namespace
}  // namespace edgefuse::testing
