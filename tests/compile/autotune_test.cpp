#include <filesystem>
#include <random>

#include <unistd.h>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd.h>
#include <edgefuse/core/ops.h>

#include "support/cases.h"
#include "support/checks.h"
#include "support/devices.h"

namespace edgefuse::testing {
namespace {

namespace fs = std::filesystem;

bool holds_timings(const fs::path& dump) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(dump)) {
    if (entry.path().string().ends_with("tuning.txt")) return true;
  }
  return false;
}

EDGEFUSE_DEVICE_SUITE(Autotune);

TEST_P(Autotune, ItsChoicesAgreeAndAreKeptOnDisk) {
  const Graph graph((rand({2, 3000}) * 200).to(DType::Int64).to(device()), 200);
  const Tensors x = make_inputs({{200, 80}, {80, 80}}, DType::Float32, device());
  // No earlier run has tuned a function with this factor.
  const double factor = 1 + 1e-10 * std::random_device()();
  const NoGrad no_grad;
  const auto layer = [&] { return graph.sum(graph.src(linear(x[0], x[1]))) * factor; };
  const fs::path dumps =
      fs::temp_directory_path() / ("edgefuse-tuning-" + std::to_string(getpid()));

  auto first = compile(layer, {.mode = Mode::Autotuned, .dump = dumps / "first"});
  auto second = compile(layer, {.mode = Mode::AutotunedFused, .dump = dumps / "second"});
  const Tensor tuned = first();
  EXPECT_TRUE(agree(tuned, layer()));
  EXPECT_TRUE(identical(second(), tuned));
  EXPECT_TRUE(holds_timings(dumps / "first"));
  EXPECT_FALSE(holds_timings(dumps / "second"));
  fs::remove_all(dumps);
}

}  // namespace
}  // namespace edgefuse::testing
