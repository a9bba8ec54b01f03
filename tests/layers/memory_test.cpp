// What layers keep between the forward and the backward pass.

#include <edgefuse/serving.h>

#include "support/checks.h"
#include "support/devices.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

using Function = std::function<Tensor(const Tensor&)>;

constexpr int64_t kRows = 512, kChannels = 256;

// For each element, with the gradient checked against eager's. The function's input is a product
// that nothing else needs, and its output is summed away.
double bits_kept(const Function& function, Device device, Dynamic dynamic = Dynamic::Off) {
  manual_seed(0);
  const Tensor x = (3 * randn({kRows, 2}, {.device = device})).set_requires_grad();
  const Tensor weight = randn({kChannels, 2}, {.device = device}),
               mix = randn({kRows, kChannels}, {.device = device});
  auto forward =
      compile([&](const Tensor& given) { return (function(linear(given, weight)) * mix).sum(); },
              {.mode = Mode::Fused, .dynamic = dynamic, .fullgraph = true});
  const auto gradient = [&](auto& run) {
    manual_seed(1);
    return grad(run(x), {x}).front();
  };
  EXPECT_TRUE(agree(gradient(forward), gradient(forward.original())));
  const int64_t before = device_stats(device).live_bytes;
  const Tensor result = forward(x);
  return 8.0 * static_cast<double>(device_stats(device).live_bytes - before) / (kRows * kChannels);
}

// For the result itself, the random counter, and the allocator's rounding.
constexpr double kSlack = 0.1;

EDGEFUSE_DEVICE_SUITE(KeptForBackward);

TEST_P(KeptForBackward, IsABitForAPiecewiseLinearFunctionOrDropout) {
  const std::map<std::string, Function> functions{
      {"relu", relu},
      {"leaky_relu", [](const Tensor& x) { return leaky_relu(x); }},
      {"relu6", relu6},
      {"hardtanh", [](const Tensor& x) { return hardtanh(x); }},
      {"threshold", [](const Tensor& x) { return threshold(x, 0.5, 2); }},
      {"rrelu", [](const Tensor& x) { return rrelu(x, 0.1, 0.4, true); }},
      {"hardsigmoid", hardsigmoid},
      {"hardshrink", [](const Tensor& x) { return hardshrink(x); }},
      {"softshrink", [](const Tensor& x) { return softshrink(x); }},
      {"relu and dropout", [](const Tensor& x) { return dropout(relu(x), 0.5); }}};
  for (const auto& [name, function] : functions)
    EXPECT_LE(bits_kept(function, device()), 1 + kSlack) << name;
  EXPECT_LE(bits_kept(relu6, device(), Dynamic::On), 1 + kSlack);
  EXPECT_LE(bits_kept([](const Tensor& x) { return dropout(x, 0.5); }, device()), kSlack);
}

TEST_P(KeptForBackward, IsOneTensorForSoftplusOrASoftmax) {
  constexpr double kTwoNumbersASoftmax = 2 * 32.0 / kChannels;
  const std::map<std::string, Function> functions{
      {"softplus", [](const Tensor& x) { return softplus(x); }},
      {"softmax", [](const Tensor& x) { return softmax(x, 1); }},
      {"log_softmax", [](const Tensor& x) { return log_softmax(x, 0); }},
      {"softmin", [](const Tensor& x) { return softmin(x, 1); }},
      {"softmax2d",
       [](const Tensor& x) { return softmax2d(x.reshape({kRows, 16, 16})).flatten(1); }}};
  for (const auto& [name, function] : functions) {
    const double bits = bits_kept(function, device());
    EXPECT_LE(bits, 32 + kTwoNumbersASoftmax + kSlack) << name;
    EXPECT_GE(bits, 32) << name;
  }
}

TEST_P(KeptForBackward, HasNoQueriesTimesKeysInLowMemoryAttention) {
  // With fewer heads, each part would be too small for a GPU's plan to reuse its memory.
  constexpr int64_t kLength = 512, kHeads = 16, kAllScores = kHeads * kLength * kLength * 4;
  const Tensor x = randn({kLength, 2 * kHeads}, {.device = device()}).set_requires_grad();
  const auto peak_of = [&](bool low_memory, Mode mode, Tensor& gradient) {
    manual_seed(1);
    MultiheadAttention attention(2 * kHeads, kHeads, {.low_memory = low_memory});
    attention.to(device());
    const int64_t before = device_stats(device()).live_bytes;
    reset_peak_bytes(device());
    auto step = compile([&] { return grad(sin(attention(x)).sum(), {x}).front(); }, {.mode = mode});
    gradient = step();
    // A library's workspace is not ours to spare.
    return mode == Mode::Eager ? device_stats(device()).peak_bytes - before
                               : step.report().arena_bytes;
  };
  Tensor expected, actual;
  EXPECT_GT(peak_of(false, Mode::Eager, expected), 3 * kAllScores);
  EXPECT_LT(peak_of(true, Mode::Captured, actual), kAllScores);
  EXPECT_TRUE(agree(actual, expected));
  const int64_t eager_peak = peak_of(true, Mode::Eager, actual);
  if (!device().is_cuda()) {  // There each product takes a workspace.
    EXPECT_LT(eager_peak, 2 * kAllScores);
  }
  EXPECT_TRUE(agree(actual, expected));
}

EDGEFUSE_DEVICE_SUITE(EagerLayers);

TEST_P(EagerLayers, GatAndGcnHoldNoTensorOfMessages) {
  constexpr int64_t kNodes = 100, kEdges = 20'000, kWidth = 256;
  const Graph graph = random_graph(kNodes, kEdges, device());
  const Tensor x = randn({kNodes, 4}).to(device());
  GATConv gat(4, kWidth / 2, {.heads = 2});
  GCNConv gcn(4, kWidth);
  for (Module* conv : std::vector<Module*>{&gat, &gcn}) {
    conv->to(device());
    (*conv)(x, graph).sum().backward();  // Sets up the libraries' workspaces.
    const int64_t before = device_stats(device()).live_bytes;
    reset_peak_bytes(device());
    (*conv)(x, graph).sum().backward();
    EXPECT_LT(device_stats(device()).peak_bytes - before, kEdges * kWidth * 4 / 2);
  }
}

}  // namespace
}  // namespace edgefuse::testing
