// Holds each layer against what PyG or PyTorch computed in tests/fixtures/write_fixtures.py.

#include <fmt/ranges.h>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/layers/weights/tensor_names.h>

#include "fixtures/fixture.h"
#include "layers/cases.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

using Tensors = std::vector<Tensor>;

Fixture part_of(const Fixture& fixture, const std::string& kind) {
  Fixture part;
  for (const auto& [name, tensor] : fixture) {
    if (name.starts_with(kind + ':')) part[name.substr(kind.size() + 1)] = tensor;
  }
  return part;
}

LayerInputs inputs_of(const Fixture& fixture, DType dtype, Device device) {
  constexpr int64_t kGraphs = 5;
  LayerInputs in{part_of(fixture, "input")};
  for (auto& [name, tensor] : in.tensors) {
    tensor = tensor.to(device);
    if (is_floating(tensor.dtype())) tensor = tensor.to(dtype).clone().set_requires_grad();
  }
  if (const Tensor edges = in["edge_index"]; edges.defined()) {
    const int64_t sources = in["x"].size(0), targets = fixture.at("out:0").size(0);
    in.graph = sources == targets || in["batch"].defined() ? Graph(edges, sources)
                                                           : Graph(edges, sources, targets);
  }
  if (in["batch"].defined()) in.batch = {in["batch"], kGraphs};
  return in;
}

void expect_agreement(const LayerCase& tested, const Fixture& fixture, Mode mode, DType dtype,
                      Device device) {
  Module& layer = *tested.layer;
  layer.to(dtype);
  layer.to(device);
  detail::assign_by_name(detail::state_of(layer), part_of(fixture, "state"));
  const LayerInputs in = inputs_of(fixture, dtype, device);
  const Tensors outputs =
      compile([&] { return tested.call(in); }, {.mode = mode, .fullgraph = true})();
  ASSERT_EQ(outputs.size(), part_of(fixture, "out").size());
  EXPECT_TRUE(floats_are(dtype, outputs));

  Tensor loss;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string number = std::to_string(i);
    EXPECT_TRUE(agree(outputs[i], fixture.at("out:" + number))) << "output " << i;
    const Tensor term = (outputs[i] * fixture.at("cotangent:" + number).to(dtype).to(device)).sum();
    loss = loss.defined() ? loss + term : term;
  }
  loss.backward();
  Fixture leaves = in.tensors;
  for (const auto& [name, parameter] : layer.named_parameters()) leaves[name] = parameter;
  Tensors gradients, expected;
  for (const auto& [name, leaf] : leaves) {
    ASSERT_EQ(leaf.grad().defined(), fixture.contains("gradient:" + name)) << name;
    if (!leaf.grad().defined()) continue;
    gradients.push_back(leaf.grad());
    expected.push_back(fixture.at("gradient:" + name));
  }
  EXPECT_TRUE(agree(gradients, expected));
  for (const auto& [name, buffer] : layer.named_buffers())
    EXPECT_TRUE(agree(buffer, fixture.at("after:" + name))) << name;
}

// Of the cases in turn, every so many from `first` on.
void expect_all_to_agree(Mode mode, DType dtype, Device device, size_t first = 0,
                         size_t stride = 1) {
  const auto cases = layer_cases();
  auto fixtures = load_fixtures("layers.json");
  fixtures.merge(load_fixtures("typed.json"));
  ASSERT_EQ(cases.size(), fixtures.size());
  size_t number = 0;
  for (const auto& [name, tested] : cases) {
    if (number++ % stride != first) continue;
    SCOPED_TRACE(name);
    EXPECT_NO_THROW(expect_agreement(tested, fixtures.at(name), mode, dtype, device));
  }
}

EDGEFUSE_DEVICE_SUITE(LikePyG);

TEST_P(LikePyG, EagerFloat64) { expect_all_to_agree(Mode::Eager, DType::Float64, device()); }
TEST_P(LikePyG, EagerFloat32) { expect_all_to_agree(Mode::Eager, DType::Float32, device()); }

// In parts, which can run side by side.
class CompiledLikePyG
    : public ::testing::TestWithParam<std::tuple<std::string, std::string, size_t>> {};
constexpr size_t kParts = 4;

TEST_P(CompiledLikePyG, Agrees) {
  const auto& [device, dtype, part] = GetParam();
  if (device == "cuda" && !Device::cuda_available()) GTEST_SKIP() << "no GPU";
  // float64 tests the same passes more sharply, so the CPU compiles a third of the layers in
  // float32.
  const size_t stride = device == "cpu" && dtype == "float32" ? 3 * kParts : kParts;
  expect_all_to_agree(Mode::Captured, dtype == "float64" ? DType::Float64 : DType::Float32,
                      device == "cuda" ? Device::cuda() : Device::cpu(), part, stride);
}

INSTANTIATE_TEST_SUITE_P(, CompiledLikePyG,
                         ::testing::Combine(::testing::Values("cpu", "cuda"),
                                            ::testing::Values("float64", "float32"),
                                            ::testing::Range(size_t{0}, kParts)),
                         [](const auto& test) {
                           return fmt::format("{}", fmt::join(test.param, "_"));
                         });

TEST_P(LikePyG, CrossEntropy) {
  const Fixture fixture = load_fixtures("losses.json").at("cross_entropy");
  for (const Mode mode : {Mode::Eager, Mode::Captured}) {
    for (const DType dtype : {DType::Float64, DType::Float32}) {
      const Tensor logits = fixture.at("logits").to(dtype).to(device()).clone().set_requires_grad();
      const Tensor labels = fixture.at("labels").to(device());
      const Tensor loss =
          compile([](const Tensor& x, const Tensor& y) { return cross_entropy(x, y); },
                  {.mode = mode})(logits, labels);
      loss.backward();
      EXPECT_TRUE(agree(loss, fixture.at("loss")));
      EXPECT_TRUE(agree(logits.grad(), fixture.at("gradient")));
    }
  }
}

}  // namespace
}  // namespace edgefuse::testing
