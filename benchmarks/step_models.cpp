#include "step_models.h"

#include <numbers>

#include <edgefuse/core/fail.h>

namespace edgefuse::benchmarks {
namespace {

constexpr LayerNormOptions kByRow{.mode = LayerNormMode::Node};

std::unique_ptr<Sequential> network(Activation activation, const Shape& widths) {
  auto layers = std::make_unique<Sequential>();
  for (size_t i = 1; i < widths.size(); ++i) {
    if (i > 1) layers->add<Activate>(activation);
    layers->add<Linear>(widths[i - 1], widths[i]);
  }
  return layers;
}

std::string numbered(const char* list, int number) { return fmt::format("{}.{}", list, number); }

class Gine final : public StepModel {
 public:
  Gine() {
    for (int i = 0; i < 5; ++i) {
      layers_.push_back({child<Embedding>(numbered("bonds", i), 5, 300),
                         child(numbered("mlps", i), network(Activation::ReLU, {300, 600, 300})),
                         child<LayerNorm>(numbered("norms", i), 300, kByRow)});
    }
  }

  Tensor loss(const NamedTensors& batch) override {
    Tensor h = atoms_(batch.at("atom"));
    const Graph graph(batch.at("edge_index"), num_rows(h));
    for (const auto& [bonds, net, norm] : layers_) {
      h = h + graph.sum(relu(graph.src(h) + bonds(batch.at("bond"))));
      h = dropout(relu(norm(net(h))), 0.5, training());
    }
    const Membership molecules(batch.at("batch"), num_rows(batch.at("y")));
    return binary_cross_entropy_with_logits(head_(molecules.mean(h)), batch.at("y"));
  }

 private:
  struct Layer {
    Module &bonds, &net, &norm;
  };
  Module& atoms_ = child<Embedding>("atoms", 100, 300);
  Module& head_ = child<Linear>("head", 300, 1);
  std::vector<Layer> layers_;
};

class SchNet final : public StepModel {
 public:
  SchNet() {
    for (int i = 0; i < 6; ++i) {
      layers_.push_back(
          {child(numbered("filters", i), network(Activation::SiLU, {50, 128, 128})),
           child<Linear>(numbered("inputs", i), 128, 128, LinearOptions{.bias = false}),
           child(numbered("updates", i), network(Activation::SiLU, {128, 128, 128}))});
    }
  }

  Tensor loss(const NamedTensors& batch) override {
    Tensor h = atoms_(batch.at("atom"));
    const Graph graph(batch.at("edge_index"), num_rows(h));
    const Tensor positions = batch.at("pos").detach().set_requires_grad();
    const Tensor gap = graph.src(positions) - graph.dst(positions);
    const Tensor length = sqrt((gap * gap).sum(1)).unsqueeze(1);
    const Tensor offset = length - centres_;
    const Tensor basis = exp(-48 * (offset * offset));
    const Tensor fade = 0.5 * (cos(length * (std::numbers::pi / kCutoff)) + 1);
    for (const auto& [filter, input, update] : layers_)
      h = h + update(graph.sum(graph.src(input(h)) * filter(basis) * fade));
    const Tensor energy = scatter(head_(h), batch.at("batch"), num_rows(batch.at("y")));
    const Tensor force = -grad(energy.sum(), {positions}, {.create_graph = true})[0];
    return mse_loss(energy, batch.at("y")) + mse_loss(force, batch.at("force"));
  }

 private:
  static constexpr double kCutoff = 5;
  struct Layer {
    Module &filter, &input, &update;
  };
  Module& atoms_ = child<Embedding>("atoms", 100, 128);
  Module& head_ = child("head", network(Activation::SiLU, {128, 64, 1}));
  Tensor centres_ = buffer("centres", arange(50) * (kCutoff / 49));
  std::vector<Layer> layers_;
};

class MeshGraphNet final : public StepModel {
 public:
  MeshGraphNet() {
    for (int i = 0; i < 15; ++i)
      blocks_.push_back({child(numbered("on_edges", i), normed(384)),
                         child(numbered("on_nodes", i), normed(256))});
  }

  Tensor loss(const NamedTensors& batch) override {
    Tensor x = nodes_(batch.at("x")), e = edges_(batch.at("edge_attr"));
    const Graph graph(batch.at("edge_index"), num_rows(x));
    for (const auto& [on_edges, on_nodes] : blocks_) {
      const Tensor m = on_edges(cat({graph.src(x), graph.dst(x), e}, 1));
      x = x + on_nodes(cat({x, graph.sum(m)}, 1));
      e = e + m;
    }
    return mse_loss(head_(x), batch.at("y"));
  }

 private:
  static std::unique_ptr<Module> normed(int64_t inputs) {
    auto layers = network(Activation::ReLU, {inputs, 128, 128, 128});
    layers->add<LayerNorm>(128, kByRow);
    return layers;
  }

  struct Block {
    Module &on_edges, &on_nodes;
  };
  Module& nodes_ = child("nodes", normed(12));
  Module& edges_ = child("edges", normed(4));
  Module& head_ = child("head", network(Activation::ReLU, {128, 128, 128, 3}));
  std::vector<Block> blocks_;
};

}  // namespace

std::unique_ptr<StepModel> model_for(const std::string& job) {
  if (job == "molecules") return std::make_unique<Gine>();
  if (job == "forces") return std::make_unique<SchNet>();
  if (job != "mesh" && job != "small_mesh")
    fail("there is no job '{}': give molecules, forces, mesh or small_mesh", job);
  return std::make_unique<MeshGraphNet>();
}

}  // namespace edgefuse::benchmarks
