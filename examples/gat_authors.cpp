// GAT as its authors' own code has it, written as a user's layer. Unlike PyG's, each head drops its
// own inputs, the scores have biases, and the projected features are dropped after they are scored.
//
//     gat_authors [DATASET=cora] [RUNS=1] [EPOCHS=1000]

#include <cmath>
#include <cstdio>
#include <string>

#include <edgefuse/edgefuse.h>

namespace ef = edgefuse;

namespace {

constexpr double kDropout = 0.6;

struct AuthorsGAT : ef::Module {
  ef::Tensor weight, att_src, att_dst, bias_src, bias_dst, bias;

  // Each head's matrices are drawn apart, as they are there.
  AuthorsGAT(int64_t in, int64_t heads, int64_t channels)
      : weight(parameter("weight", ef::glorot({heads, channels, in}))),
        att_src(parameter("att_src", ef::glorot({heads, channels, 1}).squeeze(2))),
        att_dst(parameter("att_dst", ef::glorot({heads, channels, 1}).squeeze(2))),
        bias_src(parameter("bias_src", ef::zeros({heads}))),
        bias_dst(parameter("bias_dst", ef::zeros({heads}))),
        bias(parameter("bias", ef::zeros({heads, channels}))) {}

  ef::Tensor forward(const ef::Tensor& x, const ef::Graph& graph) override {
    const auto drop = [&](const ef::Tensor& values) {
      return ef::dropout(values, kDropout, training());
    };
    std::vector<ef::Tensor> heads(weight.size(0));
    for (int head = 0; head < weight.size(0); ++head)
      heads[head] = ef::linear(drop(x), weight.select(0, head));
    const auto h = ef::stack(heads, 1);
    const auto score =
        graph.src((h * att_src).sum(-1) + bias_src) + graph.dst((h * att_dst).sum(-1) + bias_dst);
    const auto alpha = drop(graph.softmax(ef::leaky_relu(score, 0.2)));
    return (graph.aggregate(drop(h), alpha) + bias).flatten(1);
  }
};

}  // namespace

int main(int argc, char** argv) try {
  auto data = ef::load_dataset(argc > 1 ? argv[1] : "cora").to(ef::Device::best());
  data.graph = ef::add_self_loops(ef::remove_self_loops(data.graph));
  const int runs = argc > 2 ? std::stoi(argv[2]) : 1;
  const int epochs = argc > 3 ? std::stoi(argv[3]) : 1000;

  double total = 0, squares = 0;
  for (int seed = 0; seed < runs; ++seed) {
    ef::manual_seed(seed);
    ef::Sequential model;
    model.add<AuthorsGAT>(data.num_features(), 8, 8);
    model.add<ef::ELU>();
    model.add<AuthorsGAT>(8 * 8, 1, data.num_classes());
    model.to(data.device());
    ef::Adam adam(model.parameters(), {.lr = 0.005, .weight_decay = 5e-4});
    const auto result = ef::fit(model, adam, data, {.max_epochs = epochs});
    const double accuracy = 100 * result.test.value_or(ef::Score()).accuracy;
    total += accuracy;
    squares += accuracy * accuracy;
  }
  const double mean = total / runs;
  std::printf("test accuracy %.1f%% ± %.1f\n", mean,
              std::sqrt(std::abs(squares / runs - mean * mean)));
} catch (const std::exception& error) {
  std::fprintf(stderr, "gat_authors: %s\n", error.what());
  return 2;
}
