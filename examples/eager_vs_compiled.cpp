// Trains one GAT eagerly and then compiled, and says when compiling has paid for itself.
//
//     eager_vs_compiled [DATASET=cora] [HIDDEN=8] [HEADS=8] [EPOCHS=200]
//
// `eager_vs_compiled pubmed 256 32 1000` is the workload pubmed-gat-wide, for 1,000 epochs.

#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

#include <edgefuse/edgefuse.h>

namespace ef = edgefuse;

namespace {

struct Timing {
  double compile_seconds;
  double epoch_ms;
  double total_seconds;
};

Timing train(const ef::Dataset& data, const ef::Recipe& recipe, int epochs, ef::Mode mode) {
  ef::manual_seed(0);
  ef::GAT model(data.num_features(), data.num_classes(), recipe.model);
  model.to(data.device());
  ef::Adam adam(model.parameters(), recipe.adam);
  auto epoch = ef::compile(
      [&] {
        ef::train_step(model, adam, data);
        return ef::accuracy(ef::predict(model, data).rows(data.val), data.y.rows(data.val));
      },
      {.mode = mode});

  std::vector<double> times;
  const ef::Stopwatch total;
  for (int i = 0; i < epochs; ++i) {
    const ef::Stopwatch stopwatch;
    epoch().item();  // Reading the accuracy waits for the device.
    times.push_back(stopwatch.milliseconds());
  }
  return {epoch.report().compile_seconds, ef::median(times), total.seconds()};
}

void print(const char* name, const Timing& timing) {
  std::printf("%-8s %10.2f %16.3f %9.2f\n", name, timing.compile_seconds, timing.epoch_ms,
              timing.total_seconds);
}

}  // namespace

int main(int argc, char** argv) try {
  const auto data = ef::load_dataset(argc > 1 ? argv[1] : "cora").to(ef::Device::best());
  ef::Recipe recipe{.architecture = ef::Architecture::GAT,
                    .model = {.dropout = 0.4, .activate_output = true},
                    .adam = {.lr = 1e-4, .weight_decay = 5e-4}};
  recipe.model.hidden = argc > 2 ? std::stoi(argv[2]) : 8;
  recipe.model.heads = recipe.model.out_heads = argc > 3 ? std::stoi(argv[3]) : 8;
  const int epochs = argc > 4 ? std::stoi(argv[4]) : 200;

  const Timing eager = train(data, recipe, epochs, ef::Mode::Eager);
  const Timing compiled = train(data, recipe, epochs, ef::Mode::Captured);
  std::printf("%d epochs on %s, %s\n", epochs, data.name.c_str(),
              data.device().description().c_str());
  std::puts("mode      compile s  median epoch ms   total s");
  print("eager", eager);
  print("compiled", compiled);

  const double saved_ms = eager.epoch_ms - compiled.epoch_ms;
  if (saved_ms > 0) {
    std::printf("break-even after %.0f epochs\n",
                std::ceil(1e3 * compiled.compile_seconds / saved_ms));
  } else {
    std::puts("no break-even: compiled epochs were no faster");
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "eager_vs_compiled: %s\n", error.what());
  return 2;
}
