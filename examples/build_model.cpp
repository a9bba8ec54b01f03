// Builds a model from graph layers and plain ones, and trains it with early stopping.
//
//     build_model [DATASET=cora] [MAX_EPOCHS=1000]

#include <cinttypes>
#include <cstdio>
#include <string>

#include <edgefuse/edgefuse.h>

namespace ef = edgefuse;

int main(int argc, char** argv) try {
  const auto data = ef::load_dataset(argc > 1 ? argv[1] : "cora").to(ef::Device::best());
  const int max_epochs = argc > 2 ? std::stoi(argv[2]) : 1000;

  ef::Sequential model;
  model.add<ef::Dropout>(0.5);
  model.add<ef::GCNConv>(data.num_features(), 32);
  model.add<ef::ReLU>();
  model.add<ef::GATConv>(32, 8, ef::GATConvOptions{.heads = 4, .dropout = 0.5});
  model.add<ef::ELU>();
  model.add<ef::Linear>(4 * 8, data.num_classes());
  model.to(data.device());
  for (const auto& [name, tensor] : model.named_parameters()) {
    std::printf("%-14s %s\n", name.c_str(), ef::to_string(tensor.shape()).c_str());
  }

  ef::Adam adam(model.parameters(), {.lr = 0.01, .weight_decay = 5e-4});
  const auto report = [](const ef::EpochStats& stats) {
    if (stats.epoch % 20 != 0) return;
    std::printf("epoch %3" PRId64 "  loss %.4f\n", stats.epoch, stats.train_loss);
  };
  const auto result = ef::fit(model, adam, data, {.max_epochs = max_epochs, .on_epoch = report});
  if (result.test) std::printf("test accuracy %.1f%%\n", 100 * result.test->accuracy);
} catch (const std::exception& error) {
  std::fprintf(stderr, "build_model: %s\n", error.what());
  return 2;
}
