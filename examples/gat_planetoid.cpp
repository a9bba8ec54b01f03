// Trains the GAT of Veličković et al. on a citation graph, with the whole step compiled.
//
//     gat_planetoid [DATASET=cora] [EPOCHS=200]

#include <cstdio>
#include <string>

#include <edgefuse/edgefuse.h>

namespace ef = edgefuse;

int main(int argc, char** argv) try {
  const auto data = ef::load_dataset(argc > 1 ? argv[1] : "cora").to(ef::Device::best());
  const int epochs = argc > 2 ? std::stoi(argv[2]) : 200;

  ef::GAT model(data.num_features(), data.num_classes(), {.hidden = 8, .heads = 8, .dropout = 0.6});
  model.to(data.device());
  ef::Adam adam(model.parameters(), {.lr = 0.005, .weight_decay = 5e-4});

  // Delete ef::compile, and the same code runs eagerly.
  auto step = ef::compile([&] {
    auto logits = model(data.x, data.graph);
    auto loss = ef::cross_entropy(logits.rows(data.train), data.y.rows(data.train));
    adam.zero_grad();
    loss.backward();
    adam.step();
    return loss;
  });
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    const auto loss = step();
    if (epoch % 20 == 0) std::printf("epoch %3d  loss %.4f\n", epoch, loss.item());
  }

  model.eval();
  const auto logits = model(data.x, data.graph);
  const auto accuracy = ef::accuracy(logits.rows(data.test), data.y.rows(data.test));
  std::printf("test accuracy %.1f%%\n", 100 * accuracy.item());
} catch (const std::exception& error) {
  std::fprintf(stderr, "gat_planetoid: %s\n", error.what());
  return 2;
}
