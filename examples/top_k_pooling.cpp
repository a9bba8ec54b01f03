// Classifies graphs with two rounds of convolution and top-k pooling. How many nodes and edges are
// kept differs in each batch, and the whole step is still compiled once.
//
//     top_k_pooling [STEPS=100]

#include <cstdio>
#include <string>

#include <edgefuse/edgefuse.h>

#include "rings_and_stars.h"

namespace {

struct Hierarchy : ef::Module {
  ef::GraphConv& first = child<ef::GraphConv>("first", 1, 32);
  ef::TopKPooling& pool = child<ef::TopKPooling>("pool", 32, ef::TopKPoolingOptions{.ratio = 0.8});
  ef::GraphConv& second = child<ef::GraphConv>("second", 32, 32);
  ef::SAGPooling& attend = child<ef::SAGPooling>("attend", 32);
  ef::Linear& head = child<ef::Linear>("head", 32, 2);

  ef::Tensor classify(const ef::Tensor& x, const ef::Graph& graph, const ef::Membership& batch) {
    const ef::Pooled a = pool(ef::relu(first(x, graph)), graph, {}, batch);
    const ef::Pooled b = attend(ef::relu(second(a.x, a.graph)), a.graph, {}, a.batch);
    return head(ef::global_max_pool(a.x, a.batch) + ef::global_mean_pool(b.x, b.batch));
  }
};

}  // namespace

int main(int argc, char** argv) try {
  const auto data = ef::random_split(rings_and_stars(200), {0.8, 0, 0.2}).to(ef::Device::best());
  Hierarchy model;
  model.to(data.device());
  ef::Adam adam(model.parameters(), {.lr = 0.01});
  auto step = ef::compile(
      [&](const ef::Tensor& x, const ef::Graph& graph, const ef::Membership& batch,
          const ef::Tensor& y) {
        adam.zero_grad();
        ef::cross_entropy(model.classify(x, graph, batch), y).backward();
        adam.step();
      },
      {.dynamic = ef::Dynamic::On, .fullgraph = true});

  const ef::GraphBatcher batcher(data);
  for (int i = 0; i < (argc > 1 ? std::stoi(argv[1]) : 100); ++i) {
    const ef::Tensor chosen = ef::randint(0, data.train.numel(), {16 + i % 17}, data.device());
    const ef::Dataset batch = batcher.take(data.train.rows(chosen));
    step(batch.x, batch.graph, batch.batch, batch.graph_y);
  }

  const ef::Dataset test = batcher.take(data.test);
  const ef::Tensor logits = model.classify(test.x, test.graph, test.batch);
  std::printf("compilations %d, test accuracy %.1f%%\n",
              static_cast<int>(step.report().compilations),
              100 * ef::accuracy(logits, test.graph_y).item());
} catch (const std::exception& error) {
  std::fprintf(stderr, "top_k_pooling: %s\n", error.what());
  return 2;
}
