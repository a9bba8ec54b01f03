// Trains GraphSAGE in batches. Sampling is part of the compiled step, and so of its CUDA graph.
//
//     sampled_sage [DATASET=cora] [EPOCHS=50] [SEED=0]

#include <algorithm>
#include <cstdio>
#include <string>

#include <edgefuse/edgefuse.h>

namespace ef = edgefuse;

int main(int argc, char** argv) try {
  const auto data = ef::load_dataset(argc > 1 ? argv[1] : "cora").to(ef::Device::best());
  const int epochs = argc > 2 ? std::stoi(argv[2]) : 50;
  ef::manual_seed(argc > 3 ? std::stoull(argv[3]) : 0);

  ef::GraphSAGE model(data.num_features(), data.num_classes());
  model.to(data.device());
  ef::Adam adam(model.parameters(), {.lr = 0.01, .weight_decay = 5e-4});
  const ef::NeighborSampler sampler(data.graph, {.fanout = {10, 10}});
  auto step = ef::compile(
      [&](const ef::Tensor& seeds) {
        const ef::NeighborBatch batch = sampler.sample(seeds);
        const ef::Tensor outputs = model(data.x.rows(batch.nodes), batch.graph);
        adam.zero_grad();
        ef::cross_entropy(outputs.rows(batch.seeds), data.y.rows(seeds)).backward();
        adam.step();
      },
      {.dynamic = ef::Dynamic::On, .fullgraph = true});

  constexpr int64_t kBatchSize = 64;
  const int64_t count = data.train.numel();
  for (int epoch = 0; epoch < epochs; ++epoch) {
    const ef::Tensor dealt = data.train.rows(ef::randperm(count, data.device()));
    for (int64_t first = 0; first < count; first += kBatchSize)
      step(dealt.slice(0, first, std::min(first + kBatchSize, count)));
  }

  const ef::Tensor outputs = ef::predict_by_layer(model, data);
  const double accuracy = ef::accuracy(outputs.rows(data.test), data.y.rows(data.test)).item();
  std::printf("compilations %d, test accuracy %.1f%%\n",
              static_cast<int>(step.report().compilations), 100 * accuracy);
} catch (const std::exception& error) {
  std::fprintf(stderr, "sampled_sage: %s\n", error.what());
  return 2;
}
