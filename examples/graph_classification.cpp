// Classifies whole graphs with GIN, in batches that all share one compilation.
//
//     graph_classification [TU_FOLDER|-] [EPOCHS=50]
//
// Without a folder, it tells rings from stars.

#include <algorithm>
#include <cstdio>
#include <string>

#include <edgefuse/edgefuse.h>

#include "rings_and_stars.h"

namespace {

struct Classifier : ef::GraphModule {
  ef::GINConv &first, &second;
  ef::Linear& head;
  Classifier(int64_t features, int64_t classes)
      : first(child<ef::GINConv>("first", ef::mlp({features, 32, 32}))),
        second(child<ef::GINConv>("second", ef::mlp({32, 32, 32}))),
        head(child<ef::Linear>("head", 32, classes)) {}

  ef::Tensor forward(const ef::Tensor& x, const ef::Graph& graph, const ef::Tensor& /*edge_weight*/,
                     const ef::Tensor& /*edge_attr*/, const ef::Membership& batch) override {
    const auto h = ef::relu(second(ef::relu(first(x, graph)), graph));
    return head(ef::global_mean_pool(h, batch));
  }
};

}  // namespace

int main(int argc, char** argv) try {
  const std::string folder = argc > 1 ? argv[1] : "-";
  const auto data =
      ef::random_split(folder == "-" ? rings_and_stars(200) : ef::load_dataset(folder),
                       {0.8, 0, 0.2})
          .to(ef::Device::best());
  const int epochs = argc > 2 ? std::stoi(argv[2]) : 50;

  Classifier model(data.num_features(), data.num_classes());
  model.to(data.device());
  ef::Adam adam(model.parameters(), {.lr = 0.01});
  // fit(model, adam, data, {.batch_size = 32}) is this loop, with validation and checkpoints.
  auto step = ef::compile(
      [&](const ef::Tensor& x, const ef::Graph& graph, const ef::Membership& batch,
          const ef::Tensor& y) {
        adam.zero_grad();
        ef::cross_entropy(model(x, graph, {}, {}, batch), y).backward();
        adam.step();
      },
      {.dynamic = ef::Dynamic::On, .fullgraph = true});

  constexpr int64_t kBatchSize = 32;
  const ef::GraphBatcher batcher(data);
  const int64_t count = data.train.numel();
  for (int epoch = 0; epoch < epochs; ++epoch) {
    const ef::Tensor dealt = data.train.rows(ef::randperm(count, data.device()));
    for (int64_t first = 0; first < count; first += kBatchSize) {
      const ef::Dataset batch =
          batcher.take(dealt.slice(0, first, std::min(first + kBatchSize, count)));
      step(batch.x, batch.graph, batch.batch, batch.graph_y);
    }
  }

  const ef::Dataset test = batcher.take(data.test);
  std::printf("compilations %d, test accuracy %.1f%%\n",
              static_cast<int>(step.report().compilations),
              100 * ef::accuracy(ef::predict(model, test), test.graph_y).item());
} catch (const std::exception& error) {
  std::fprintf(stderr, "graph_classification: %s\n", error.what());
  return 2;
}
