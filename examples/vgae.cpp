// A variational graph autoencoder (Kipf and Welling, 2016), on a new cloud of points at each step.
// Edge dropout, noise and negative pairs are all drawn inside the one compiled step.
//
//     vgae [STEPS=300]

#include <cstdio>
#include <string>

#include <edgefuse/edgefuse.h>

namespace ef = edgefuse;

namespace {

struct Encoder : ef::Module {
  ef::GCNConv& shared = child<ef::GCNConv>("shared", 2, 32);
  ef::GCNConv& last = child<ef::GCNConv>("last", 32, 2 * 8);

  /// The mean of each node's code, and the logarithm of its standard deviation.
  std::vector<ef::Tensor> encode(const ef::Tensor& x, const ef::Graph& graph) {
    return ef::chunk(last(ef::relu(shared(x, graph)), graph), 2, 1);
  }
};

/// The logits of the graph's edges and then of as many unlinked pairs, and their labels.
std::pair<ef::Tensor, ef::Tensor> decode(const ef::Tensor& z, const ef::Graph& graph) {
  const ef::Tensor linked = ef::einsum("ei,ei->e", {graph.src(z), graph.dst(z)});
  const ef::Graph others(ef::negative_sampling(graph, ef::num_rows(linked)), ef::num_rows(z));
  const ef::Tensor unlinked = ef::einsum("ei,ei->e", {others.src(z), others.dst(z)});
  return {ef::cat({linked, unlinked}), ef::cat({ef::ones_like(linked), ef::zeros_like(unlinked)})};
}

}  // namespace

int main(int argc, char** argv) try {
  const ef::Device device = ef::Device::best();
  Encoder encoder;
  encoder.to(device);
  ef::Adam adam(encoder.parameters(), {.lr = 0.01});
  auto step = ef::compile(
      [&](const ef::Tensor& x, const ef::Graph& graph) {
        const auto code = encoder.encode(x, ef::dropout_edge({graph}, 0.2).graph);
        const ef::Tensor &mean = code[0], log_std = ef::clamp(code[1], {}, 10);
        const auto [logits, labels] = decode(mean + ef::randn_like(mean) * ef::exp(log_std), graph);
        const ef::Tensor divergence =
            (mean * mean + ef::expm1(2 * log_std) - 2 * log_std).sum(1).mean() / 2;
        adam.zero_grad();
        (ef::binary_cross_entropy_with_logits(logits, labels) + divergence / ef::num_rows(x))
            .backward();
        adam.step();
      },
      {.dynamic = ef::Dynamic::On, .fullgraph = true});

  const auto cloud = [&](int64_t points) {
    return ef::uniform({points, 2}, 1, {.device = device});
  };
  for (int i = 0; i < (argc > 1 ? std::stoi(argv[1]) : 300); ++i) {
    const ef::Tensor points = cloud(100 + i * 37 % 200);
    step(points, ef::radius_graph(points, 0.25));
  }

  const ef::Tensor points = cloud(500);
  const ef::Graph graph = ef::radius_graph(points, 0.25);
  const auto [logits, labels] = decode(encoder.encode(points, graph)[0], graph);
  std::printf("compilations %d, AUC on a new graph %.3f\n",
              static_cast<int>(step.report().compilations),
              ef::roc_auc(logits.unsqueeze(1), labels.unsqueeze(1)));
} catch (const std::exception& error) {
  std::fprintf(stderr, "vgae: %s\n", error.what());
  return 2;
}
