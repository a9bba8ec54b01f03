#include <filesystem>

#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/jit/kernel_cache.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/graph/loop_edit.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/ops.h>

#include "support/cases.h"
#include "support/checks.h"
#include "support/devices.h"
#include "support/graphs.h"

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
  const Graph graph = random_graph(200, 3000, device());
  const Tensors x = make_inputs({{200, 80}, {80, 80}}, DType::Float32, device());
  const detail::EmptyKernelCache nothing_tuned;
  const NoGrad no_grad;
  const auto layer = [&] { return graph.sum(graph.src(linear(x[0], x[1]))) * 3; };
  const detail::TemporaryFolder folder;
  const fs::path dumps = folder.path();

  auto first = compile(layer, {.mode = Mode::Autotuned, .dump = dumps / "first"});
  auto second = compile(layer, {.mode = Mode::AutotunedFused, .dump = dumps / "second"});
  const Tensor tuned = first();
  EXPECT_TRUE(agree(tuned, layer()));
  EXPECT_TRUE(identical(second(), tuned));
  EXPECT_TRUE(holds_timings(dumps / "first"));
  EXPECT_FALSE(holds_timings(dumps / "second"));
}

TEST_P(Autotune, TimesKernelsForGraphsThatVaryOnTheFirst) {
  const detail::EmptyKernelCache nothing_tuned;
  const detail::TemporaryFolder folder;
  const auto layer = [](const Tensor& x, const Graph& graph) {
    return detail::edit_loops(graph, detail::kWithOneLoopEach).aggregate(x);
  };
  auto fast =
      compile(layer, {.mode = Mode::Autotuned, .dynamic = Dynamic::On, .dump = folder.path()});
  for (const int nodes : {200, 170}) {
    const Graph graph = random_graph(nodes, 3000, device());
    const Tensor x = randn({nodes, 80}, {.device = device()});
    EXPECT_TRUE(agree(fast(x, graph), layer(x, graph)));
  }
  std::string timings;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder.path())) {
    if (entry.path().string().ends_with("tuning.txt")) timings += detail::read_whole(entry.path());
  }
  EXPECT_TRUE(contains(timings, "fused_segment_sum float32[200, 80]"));
}

}  // namespace
}  // namespace edgefuse::testing
