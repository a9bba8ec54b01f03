#include <cstdio>
#include <string_view>

#include <fmt/format.h>

#include <edgefuse/bench/bench.h>
#include <edgefuse/core/error.h>
#include <edgefuse/datasets/generate.h>
#include <edgefuse/datasets/planetoid.h>

#include "commands.h"
#include "progress.h"

namespace edgefuse::cli {
namespace {

Dataset cora_or_generated(const DataFlags& flags) {
  try {
    download_planetoid("cora", {.data_dir = flags.options.data_dir, .fail_fast = true});
    return flags.load();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    fmt::print(stderr, "{}\n", message.substr(0, message.find('\n')));
    fmt::print(
        "Cora could not be had, so this demo uses a generated graph of the same shape.\n"
        "`edgefuse download cora` says how to get the real one.\n\n");
    std::fflush(stdout);
    return citation_graph();
  }
}

EpochCost time_epoch(const Dataset& data, const Arguments& arguments, Mode mode) {
  const Progress progress(fmt::format("timing {} epochs", to_string(mode)));
  return bench_epoch(arguments.model.recipe(data), data, {.compile = {.mode = mode}});
}

}  // namespace

void demo(const Arguments& arguments) {
  const Device device = arguments.run.start();
  const Dataset data = cora_or_generated(arguments.data).to(device);
  train_on(data, arguments);
  std::fflush(stdout);

  const EpochCost eager = time_epoch(data, arguments, Mode::Eager);
  const EpochCost compiled = time_epoch(data, arguments, Mode::Captured);
  fmt::print("\nOne epoch: a training step and an evaluation pass\n");
  fmt::print("  eager      {:>9.3f} ms, {:>3} kernels\n", eager.epoch_ms, eager.kernels);
  fmt::print("  compiled   {:>9.3f} ms, {:>3} kernels: {:.1f} times as fast\n", compiled.epoch_ms,
             compiled.kernels, eager.epoch_ms / compiled.epoch_ms);
}

}  // namespace edgefuse::cli
