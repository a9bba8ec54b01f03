// Holds each convolution against what PyG computed in tests/fixtures/write_fixtures.py.

#include <algorithm>
#include <map>
#include <memory>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/gat_conv.h>
#include <edgefuse/layers/gatv2_conv.h>
#include <edgefuse/layers/gcn_conv.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/layers/models.h>
#include <edgefuse/layers/sage_conv.h>
#include <edgefuse/layers/transformer_conv.h>

#include "fixtures/fixture.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

using Layers = std::map<std::string, std::shared_ptr<Module>>;

Layers make_layers() {
  const InChannels pair{3, 2};
  Layers layers;
  const auto add = [&](const char* name, Module* layer) { layers[name].reset(layer); };
  add("gcn", new GCNConv(3, 2));
  add("gcn_weights_improved", new GCNConv(3, 2, {.improved = true, .bias = false}));
  add("gcn_weights_no_loops", new GCNConv(3, 2, {.add_self_loops = false}));
  add("gcn_weights_unnormalized", new GCNConv(3, 2, {.normalize = false}));
  add("gat", new GATConv(3, 2, {.heads = 2}));
  add("gat_mean_edges_residual",
      new GATConv(
          3, 3,
          {.heads = 2, .concat = false, .negative_slope = 0.1, .edge_dim = 2, .residual = true}));
  add("gat_filled_loops", new GATConv(3, 2, {.edge_dim = 1, .fill_value = 0.5, .bias = false}));
  add("gat_bipartite", new GATConv(pair, 2, {.heads = 2, .add_self_loops = false, .edge_dim = 2}));
  add("gat_featureless_targets", new GATConv(3, 2, {.heads = 2, .add_self_loops = false}));
  add("gatv2", new GATv2Conv(3, 2, {.heads = 2}));
  add("gatv2_shared_edges", new GATv2Conv(3, 2,
                                          {.heads = 2,
                                           .concat = false,
                                           .edge_dim = 2,
                                           .fill_value = Aggregation::Max,
                                           .share_weights = true,
                                           .residual = true}));
  add("transformer", new TransformerConv(3, 2, {.heads = 2}));
  add("transformer_gated_bipartite",
      new TransformerConv(pair, 2, {.heads = 2, .concat = false, .beta = true, .edge_dim = 2}));
  add("sage_mean", new SAGEConv(3, 2));
  add("sage_max_projected",
      new SAGEConv(3, 2, {.aggr = Aggregation::Max, .normalize = true, .project = true}));
  add("sage_sum_bipartite", new SAGEConv(pair, 2, {.aggr = Aggregation::Sum, .bias = false}));
  add("gat_stack",
      new GAT(3, 2,
              {.hidden = 2, .heads = 2, .out_heads = 3, .dropout = 0, .activate_output = true}));
  add("gcn_stack", new GCN(3, 2, {.hidden = 4, .dropout = 0}));
  return layers;
}

/// The layer's output, then its attention weights if it has any.
std::vector<Tensor> call(Module& layer, const NodeFeatures& x, const Graph& graph,
                         const Tensor& edge_values) {
  if (auto* conv = dynamic_cast<AttentionConv*>(&layer)) {
    const Attention attention = conv->attend(x, graph, edge_values);
    return {attention.out, attention.weights};
  }
  if (auto* conv = dynamic_cast<GCNConv*>(&layer)) return {(*conv)(x.source, graph, edge_values)};
  if (auto* conv = dynamic_cast<SAGEConv*>(&layer)) return {(*conv)(x, graph)};
  return {layer(x.source, graph)};
}

Graph graph_of(const Fixture& fixture) {
  const int64_t sources = fixture.at("x").size(0);
  const int64_t targets = fixture.at("out").size(0);
  const Tensor& edges = fixture.at("edge_index");
  return sources == targets ? Graph(edges, sources) : Graph(edges, sources, targets);
}

void expect_agreement(Module& layer, const Fixture& fixture, Mode mode, DType dtype,
                      Device device) {
  layer.to(dtype);
  layer.to(device);
  std::map<std::string, Tensor> leaves;
  for (const auto& [name, parameter] : layer.named_parameters()) {
    const Tensor& value = fixture.at("parameter:" + name);
    ASSERT_EQ(parameter.shape(), value.shape()) << name;
    parameter.assign(value.to(device));
    leaves[name] = parameter;
  }
  const auto is_parameter = [](const auto& entry) { return entry.first.starts_with("parameter:"); };
  EXPECT_EQ(std::ssize(leaves), std::ranges::count_if(fixture, is_parameter));

  const auto input = [&](const std::string& name) {
    if (!fixture.contains(name)) return Tensor();
    return leaves[name] = fixture.at(name).to(dtype).to(device).clone().set_requires_grad();
  };
  const Tensor x_target = input("x_target");
  const Tensor edge_values = input("edge_values");

  auto forward = compile(
      [&](const Tensor& x, const Graph& graph) {
        return call(layer, graph.bipartite() ? NodeFeatures(x, x_target) : x, graph, edge_values);
      },
      {.mode = mode});
  const std::vector<Tensor> outputs = forward(input("x"), graph_of(fixture).to(device));
  EXPECT_TRUE(agree(outputs[0], fixture.at("out")));
  if (fixture.contains("attention")) {
    EXPECT_TRUE(agree(outputs.at(1), fixture.at("attention")));
  }

  (outputs[0] * fixture.at("cotangent").to(dtype).to(device)).sum().backward();
  std::vector<Tensor> gradients, expected;
  for (const auto& [name, leaf] : leaves) {
    ASSERT_EQ(leaf.grad().defined(), fixture.contains("gradient:" + name)) << name;
    if (!leaf.grad().defined()) continue;
    gradients.push_back(leaf.grad());
    expected.push_back(fixture.at("gradient:" + name));
  }
  EXPECT_TRUE(agree(gradients, expected));
}

void expect_all_to_agree(Mode mode, DType dtype, Device device) {
  const Layers layers = make_layers();
  const auto fixtures = load_fixtures("convolutions.json");
  ASSERT_EQ(layers.size(), fixtures.size());
  for (const auto& [name, layer] : layers) {
    SCOPED_TRACE(name);
    EXPECT_NO_THROW(expect_agreement(*layer, fixtures.at(name), mode, dtype, device));
  }
}

EDGEFUSE_DEVICE_SUITE(LikePyG);

TEST_P(LikePyG, EagerFloat64) { expect_all_to_agree(Mode::Eager, DType::Float64, device()); }
TEST_P(LikePyG, EagerFloat32) { expect_all_to_agree(Mode::Eager, DType::Float32, device()); }
TEST_P(LikePyG, CompiledFloat64) { expect_all_to_agree(Mode::Captured, DType::Float64, device()); }
TEST_P(LikePyG, CompiledFloat32) { expect_all_to_agree(Mode::Captured, DType::Float32, device()); }

TEST_P(LikePyG, AttentionComesWithItsEdgesInTheCallersOrder) {
  const Layers layers = make_layers();
  const auto fixtures = load_fixtures("convolutions.json");
  for (const char* name : {"gat", "gatv2", "transformer"}) {
    const Fixture& fixture = fixtures.at(name);
    auto& layer = dynamic_cast<AttentionConv&>(*layers.at(name));
    layer.to(device());
    const Attention attention = layer.attend(fixture.at("x").to(DType::Float32).to(device()),
                                             graph_of(fixture).to(device()));
    EXPECT_TRUE(identical(attention.graph.edge_index(), fixture.at("attention_edges"))) << name;
  }
}

TEST_P(LikePyG, CrossEntropy) {
  const Fixture fixture = load_fixtures("losses.json").at("cross_entropy");
  for (const Mode mode : {Mode::Eager, Mode::Captured}) {
    for (const DType dtype : {DType::Float64, DType::Float32}) {
      const Tensor logits = fixture.at("logits").to(dtype).to(device()).clone().set_requires_grad();
      const Tensor labels = fixture.at("labels").to(device());
      const Tensor loss = compile(cross_entropy, {.mode = mode})(logits, labels);
      loss.backward();
      EXPECT_TRUE(agree(loss, fixture.at("loss")));
      EXPECT_TRUE(agree(logits.grad(), fixture.at("gradient")));
    }
  }
}

}  // namespace
}  // namespace edgefuse::testing
