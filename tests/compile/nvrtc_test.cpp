#include <atomic>

#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/jit/nvrtc.h>

#include "compile/edge_mlp.h"
#include "support/cases.h"
#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

struct NeverRuns final : detail::Kernel {
  void launch(std::span<void* const> /*buffers*/, const detail::Grid& /*grid*/) const override {}
};

class Nvrtc : public ::testing::TestWithParam<int> {};

TEST_P(Nvrtc, CompilesTheKernelsOfTheCases) {
  std::atomic<int> kernels = 0;
  const auto build = [&, architecture = GetParam()](const detail::KernelSource& source) {
    EXPECT_TRUE(detail::compile_with_nvrtc(source, architecture).starts_with("\177ELF"));
    ++kernels;
    return std::make_shared<NeverRuns>();
  };
  const detail::TargetOverride as_for_a_gpu({.gpu = true,
                                             .resident_threads = 4096,
                                             .cache_bytes = 1 << 16,
                                             .overlaps_launches = GetParam() >= 90,
                                             .build = build});
  const Graph graph = sample_graph({});
  // The older cards differ in a few instructions that most kernels share.
  const int64_t step = GetParam() >= 90 ? 1 : 3;
  for (int64_t i = GetParam() % step; i < std::ssize(cases()); i += step) {
    const Case& test_case = cases()[i];
    const DType dtype = GetParam() == 86 ? DType::Float64 : DType::Float32;
    const Tensors inputs = make_inputs(test_case.inputs, dtype, {});
    detail::Dispatcher(CompileOptions())
        .prepare(
            [&](const auto& /*none*/) {
              return output_and_gradients(test_case.function, inputs, graph);
            },
            {});
  }
  EXPECT_GT(kernels, std::ssize(cases()) / step);
}

// Where there are no instructions for them, the library takes the matmuls.
TEST(NvrtcOfTiles, CompilesForEachGeneration) {
  const Case mlp = edge_mlp(9, 300, 40, 50);
  const Tensors inputs = make_inputs(mlp.inputs, DType::Float32, {});
  const Tensor edges = arange(300);
  const Graph graph(stack({remainder(edges, 9), (edges / 34).to(DType::Int64)}),
                    9);  // Sorted by target.
  for (const auto& [architecture, precision] : {std::pair{75, Precision::Fp32},
                                                {80, Precision::Fp32},
                                                {86, Precision::Tf32},
                                                {90, Precision::Tf32},
                                                {90, Precision::Bf16},
                                                {100, Precision::Bf16},
                                                {120, Precision::Tf32},
                                                {120, Precision::Bf16}}) {
    std::atomic<int> tile_kernels = 0, with_run_sums = 0;
    const auto build = [&, card = architecture](const detail::KernelSource& source) {
      if (source.shared_bytes > 0)
        tile_kernels += detail::compile_with_nvrtc(source, card).empty() ? 0 : 1;
      with_run_sums += contains(source.text, "ef::store_run_sums<") ? 1 : 0;
      return std::make_shared<NeverRuns>();
    };
    const detail::TargetOverride as_for_a_gpu(
        {.gpu = true,
         .resident_threads = 4096,
         .tensor_cores = detail::tensor_cores_of(architecture, 2, 99 << 10),
         .build = build});
    set_precision(precision);
    detail::Dispatcher(CompileOptions())
        .prepare(
            [&](const auto& /*none*/) { return output_and_gradients(mlp.function, inputs, graph); },
            {});
    set_precision(Precision::Fp32);
    EXPECT_EQ(tile_kernels > 0, architecture != 75 && architecture != 100) << architecture;
    EXPECT_EQ(with_run_sums > 0, tile_kernels > 0 && precision != Precision::Bf16) << architecture;
  }
}

INSTANTIATE_TEST_SUITE_P(, Nvrtc, ::testing::Values(75, 86, 90),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace edgefuse::testing
