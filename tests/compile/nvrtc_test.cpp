#include <atomic>

#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/jit/nvrtc.h>

#include "support/cases.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

struct NeverRuns final : detail::Kernel {
  void launch(std::span<void* const> /*buffers*/, const detail::Grid& /*grid*/) const override {}
};

class Nvrtc : public ::testing::TestWithParam<int> {};

TEST_P(Nvrtc, CompilesTheKernelsOfEveryCase) {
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
  for (const Case& test_case : cases()) {
    const DType dtype = GetParam() == 86 ? DType::Float64 : DType::Float32;
    const Tensors inputs = make_inputs(test_case.inputs, dtype, {});
    detail::Dispatcher(CompileOptions())
        .prepare(
            [&](const auto& /*none*/) {
              return output_and_gradients(test_case.function, inputs, graph);
            },
            {});
  }
  EXPECT_GT(kernels, std::ssize(cases()));
}

INSTANTIATE_TEST_SUITE_P(, Nvrtc, ::testing::Values(75, 86, 90),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace edgefuse::testing
