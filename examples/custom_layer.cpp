// Trains the layer of my_conv.h, which the compiler has never seen, and lists the kernels it made.
//
//     custom_layer [DATASET=cora] [EPOCHS=200]

#include <cstdio>
#include <string>

#include "my_conv.h"

int main(int argc, char** argv) try {
  auto data = ef::load_dataset(argc > 1 ? argv[1] : "cora").to(ef::Device::best());
  data.graph = ef::add_self_loops(data.graph);
  const int epochs = argc > 2 ? std::stoi(argv[2]) : 200;

  ef::Sequential model;
  model.add<ef::Dropout>(0.6);
  model.add<MyConv>(data.num_features(), 8, 8);
  model.add<ef::ELU>();
  model.add<MyConv>(8 * 8, 1, data.num_classes());
  model.to(data.device());
  ef::Adam adam(model.parameters(), {.lr = 0.01, .weight_decay = 5e-4});

  auto step = ef::compile([&] { return ef::train_step(model, adam, data); });
  for (int epoch = 0; epoch < epochs; ++epoch) step();
  std::puts("The kernels of one training step:");
  for (const std::string& kernel : step.report().kernels) std::printf("  %s\n", kernel.c_str());

  const auto logits = ef::predict(model, data);
  const auto accuracy = ef::accuracy(logits.rows(data.test), data.y.rows(data.test));
  std::printf("test accuracy %.1f%%\n", 100 * accuracy.item());
} catch (const std::exception& error) {
  std::fprintf(stderr, "custom_layer: %s\n", error.what());
  return 2;
}
