// Trains GraphSAGE on sampled batches of any size, with one compilation.
//
//     sampled_sage [DATASET=cora] [EPOCHS=50] [SEED=0]

#include <cstdio>
#include <string>

#include <edgefuse/edgefuse.h>

namespace ef = edgefuse;

int main(int argc, char** argv) try {
  const auto data = ef::load_dataset(argc > 1 ? argv[1] : "cora").to(ef::Device::best());
  const int epochs = argc > 2 ? std::stoi(argv[2]) : 50;
  const uint64_t seed = argc > 3 ? std::stoull(argv[3]) : 0;

  ef::manual_seed(seed);
  ef::GraphSAGE model(data.num_features(), data.num_classes());
  model.to(data.device());
  ef::Adam adam(model.parameters(), {.lr = 0.01, .weight_decay = 5e-4});
  auto step = ef::compile(
      [&](const ef::Tensor& x, const ef::Graph& graph, const ef::Tensor& seeds,
          const ef::Tensor& y) {
        adam.zero_grad();
        ef::cross_entropy(model(x, graph).rows(seeds), y.rows(seeds)).backward();
        adam.step();
      },
      {.dynamic = ef::Dynamic::On, .fullgraph = true});

  const ef::NeighborSampler sampler(data.graph, {.fanout = {10, 10}, .seed = seed});
  const ef::NeighborLoader loader(sampler, data.train, {.batch_size = 64, .seed = seed});
  for (int epoch = 0; epoch < epochs; ++epoch) {
    loader.for_each(epoch, [&](const ef::NeighborBatch& batch) {
      const ef::Dataset part = ef::select(data, batch);
      step(part.x, part.graph, batch.seeds.to(data.device()), part.y);
    });
  }

  const double accuracy =
      ef::accuracy(ef::predict(model, data).rows(data.test), data.y.rows(data.test)).item();
  std::printf("compilations %d, test accuracy %.1f%%\n",
              static_cast<int>(step.report().compilations), 100 * accuracy);
} catch (const std::exception& error) {
  std::fprintf(stderr, "sampled_sage: %s\n", error.what());
  return 2;
}
